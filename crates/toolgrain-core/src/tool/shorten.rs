//! `max_result_text`: cutting a result down to what a model can take in.

use super::output::ToolOutput;
use crate::protocol::{content::Content, json::char_boundary};

/// Keeps the first `limit` bytes of the output's text, and says what was left out. Images and
/// other blocks with no text stay.
pub(super) fn shorten(output: &mut ToolOutput, limit: usize) {
    let texts = output.blocks_mut().iter_mut().filter_map(Content::text_mut);
    let size =
        texts.map(|text| text.len()).sum::<usize>() + output.structured_json().map_or(0, str::len);
    if size <= limit {
        return;
    }
    let has_failed = output.is_error();
    // Clients throw at structured output that breaks its schema, and at none unless it is an error.
    if let Some(json) = output.take_structured() {
        output.blocks_mut().push(Content::text(json));
        output.set_error(true);
    }
    let (mut room, mut kept) = (limit, 0);
    output.blocks_mut().retain_mut(|block| {
        let Some(text) = block.text_mut() else { return true };
        let length = char_boundary(text, room);
        room = if length < text.len() { 0 } else { room - length };
        kept += length;
        text.truncate(length);
        length > 0
    });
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
