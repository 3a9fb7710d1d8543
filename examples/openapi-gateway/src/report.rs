//! What the gateway tells whoever starts it.

use std::process::ExitCode;

use toolgrain_core::BoxError;
use toolgrain_openapi::Tools;

use crate::options::Options;

/// `total` is the number of the document's operations.
pub fn of(tools: &Tools, total: usize, has_search: bool, options: &Options) -> String {
    let how = if has_search { "behind a search" } else { "all listed" };
    let mut lines = vec![format!("Serving {} of {total} operations, {how}:", tools.served().len())];
    lines.extend(tools.served().iter().map(|tool| format!("  {}", tool.name)));
    if !tools.skipped().is_empty() {
        lines.push(format!("Skipped {}:", tools.skipped().len()));
        lines.extend(tools.skipped().iter().map(|skipped| format!("  {skipped}")));
    }
    if !options.all {
        lines.push("Only GET operations are exposed; --all exposes the others too.".into());
    }
    let base_path = tools.base_path();
    if !options.base_url.trim_end_matches('/').ends_with(base_path) {
        lines.push(format!("The document's server ends in {base_path:?}, and BASE_URL does not."));
    }
    lines.join("\n") + "\n"
}

pub fn failure(error: BoxError) -> ExitCode {
    eprintln!("openapi-gateway: {error}");
    ExitCode::FAILURE
}
