//! `max_result_text`: cutting a result down to what a model can take in.

use super::output::ToolOutput;
use crate::protocol::{content::Content, json::char_boundary};

/// Keeps the first `limit` bytes of the output's text, and says what was left out. Images and
/// other blocks with no text stay, and so do a short last block and structured output that fits.
pub(super) fn shorten(output: &mut ToolOutput, limit: usize, has_schema: bool) {
    let has_failed = output.is_error();
    // Clients throw at structured output that breaks its schema, and at none unless it is an error.
    if output.structured_json().is_some_and(|json| json.len() > limit) {
        let is_text_already = output.has_structured_as_text();
        let json = output.take_structured().filter(|_| !is_text_already);
        output.blocks_mut().extend(json.map(Content::text));
        output.set_error(has_failed || has_schema);
    }
    let size: usize = output.blocks_mut().iter_mut().map(Content::text_size).sum();
    if size <= limit {
        return;
    }
    // A short last block is often what says how to get the rest.
    let last = output
        .blocks_mut()
        .pop_if(|last| last.as_text().is_some() && last.text_size() <= limit / 4);
    let mut kept = last.as_ref().and_then(Content::as_text).map_or(0, str::len);
    let mut room = limit - kept;
    output.blocks_mut().retain_mut(|block| {
        let whole = block.text_size();
        let length = match block.text_mut() {
            Some(text) => {
                text.truncate(char_boundary(text, room));
                text.len()
            }
            None if whole == 0 => return true,
            // A link is kept whole or not at all.
            None if whole <= room => whole,
            None => 0,
        };
        room = if length < whole { 0 } else { room - length };
        kept += length;
        length > 0
    });
    output.blocks_mut().extend(last);
    let (what, advice) = match has_failed {
        true => ("The call failed, and its error", ""),
        false => (
            "The call did run. Its result",
            " To see more, narrow the request: use a filter, a smaller range or a page.",
        ),
    };
    output.blocks_mut().push(Content::text(format!(
        "[{what} has {size} bytes of text, of which these are the first {kept}: \
         `max_result_text` is {limit}.{advice}]"
    )));
}
