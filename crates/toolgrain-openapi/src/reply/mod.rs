//! From an API's response to a tool's result.

mod content;
mod headers;

use axum::body::Body;
use http::{HeaderName, Response, StatusCode, header::CONTENT_ENCODING, response::Parts};
use http_body_util::BodyExt;
use toolgrain_core::{AuthError, BoxError, ToolError, ToolOutput};

use crate::backend::NotConnected;
use content::Payload;

/// How much of a server error's body is reported.
const MAX_REPORTED_BYTES: usize = 1024;
/// A shorter value is no secret, and taking it out would only garble the text.
const MIN_SECRET_BYTES: usize = 8;

pub(crate) struct ReplySettings {
    pub(crate) max_bytes: usize,
    pub(crate) shown_headers: Vec<HeaderName>,
}

impl Default for ReplySettings {
    fn default() -> Self {
        Self { max_bytes: 4 << 20, shown_headers: Vec::new() }
    }
}

pub(crate) struct Reply<'a> {
    pub(crate) settings: &'a ReplySettings,
    pub(crate) tool: &'a str,
    pub(crate) is_read_only: bool,
    pub(crate) has_output_schema: bool,
    /// Whether the API's scopes are the MCP server's own.
    pub(crate) may_challenge: bool,
    /// What the model and the log must not be shown.
    pub(crate) secrets: &'a [String],
}

impl Reply<'_> {
    pub(crate) async fn read(&self, response: Response<Body>) -> Result<ToolOutput, ToolError> {
        let (head, body) = response.into_parts();
        let status = head.status;
        if let Some(scopes) = headers::missing_scopes(&head).filter(|_| self.may_challenge) {
            return Err(ToolError::refusal(AuthError::InsufficientScope { scopes }.into()));
        }
        if status.is_redirection() {
            return Ok(self.redirect(&head));
        }
        if !status.is_success() && !status.is_client_error() {
            let (bytes, _) = read_up_to(body, MAX_REPORTED_BYTES).await.unwrap_or_default();
            let body = self.without_secrets(String::from_utf8_lossy(&bytes).into_owned());
            return Err(self.failure("failed", format!("the API answered {status}: {body}")));
        }
        let (bytes, is_cut) = read_up_to(body, self.settings.max_bytes)
            .await
            .map_err(|cause| self.failure("broke off its answer", cause))?;
        let encoding = head.headers.get(CONTENT_ENCODING).filter(|it| *it != "identity");
        if let Some(encoding) = encoding.filter(|_| !bytes.is_empty()) {
            let cause = format!(
                "the API answered {status} in {encoding:?}: give its client a decompression layer"
            );
            return Err(self.failure("gave an answer that cannot be read", cause));
        }
        self.output(&head, Payload::of(bytes, &head.headers, is_cut), is_cut)
    }

    pub(crate) fn unreachable(&self, cause: BoxError) -> ToolError {
        match cause.is::<NotConnected>() {
            true => ToolError::new(format!("Nothing was sent: {cause}.")).caused_by(cause),
            false => self.failure("could not be reached, or gave no answer", cause),
        }
    }

    fn output(
        &self,
        head: &Parts,
        payload: Payload,
        is_cut: bool,
    ) -> Result<ToolOutput, ToolError> {
        let status = head.status;
        let shown = headers::Shown::of(head, &self.settings.shown_headers);
        let mut notes = Vec::new();
        let mut output = ToolOutput::new();
        let mut payload = payload.map_text(|text| self.without_secrets(text));
        if status.is_client_error() {
            let body = payload.into_text().unwrap_or_default();
            output =
                output.content(format!("The API answered {status}.\n{body}").trim_end()).failed();
        } else {
            if !matches!(status, StatusCode::OK | StatusCode::CREATED) || payload.is_empty() {
                notes.push(format!("The API answered {status}."));
            }
            // A host that shows its model only structured output would hide the way to the next page.
            let is_structured =
                self.has_output_schema || (payload.is_json_object() && !shown.has_paging);
            if is_structured && let Some(json) = payload.json() {
                output = output.structured(&json)?;
            }
            if is_cut {
                notes.push(format!(
                    "The call did run, but its response is over `max_response_bytes`, {}. Narrow the request to see all of it.",
                    self.settings.max_bytes
                ));
                payload = payload.only_if_text();
                output.set_error(payload.is_empty() || self.has_output_schema);
            }
            output.blocks_mut().extend(payload.into_content(self.tool));
        }
        notes.extend(shown.into_text().map(|text| self.without_secrets(text)));
        Ok(if notes.is_empty() { output } else { output.content(notes.join("\n")) })
    }

    fn redirect(&self, head: &Parts) -> ToolOutput {
        let status = head.status;
        let mut text = format!("The API answered {status}.");
        if status != StatusCode::NOT_MODIFIED {
            text.push_str(" The redirect was not followed.");
        }
        text.extend(
            headers::Shown::of(head, &self.settings.shown_headers)
                .into_text()
                .map(|it| format!("\n{it}")),
        );
        let mut output = ToolOutput::new().content(self.without_secrets(text));
        // These tell a client to make its change elsewhere, so it has not been made.
        let is_undone = matches!(status.as_u16(), 301 | 307 | 308) && !self.is_read_only;
        output.set_error(is_undone || self.has_output_schema);
        output
    }

    /// The model is told only `what`, and the `cause` is reported.
    fn failure(&self, what: &str, cause: impl Into<BoxError>) -> ToolError {
        let warning = match self.is_read_only {
            true => "",
            false => " The call may already have had its effect: check before you repeat it.",
        };
        ToolError::new(format!("The API {what}.{warning}")).caused_by(cause)
    }

    fn without_secrets(&self, text: String) -> String {
        let secrets = self.secrets.iter().filter(|secret| secret.len() >= MIN_SECRET_BYTES);
        secrets.fold(text, |text, secret| text.replace(secret, "REDACTED"))
    }
}

/// The body's first bytes, and whether it has more.
async fn read_up_to(mut body: Body, max_bytes: usize) -> Result<(Vec<u8>, bool), axum::Error> {
    let mut bytes = Vec::new();
    while let Some(frame) = body.frame().await {
        let Ok(chunk) = frame?.into_data() else { continue };
        let room = max_bytes - bytes.len();
        bytes.extend_from_slice(&chunk[..chunk.len().min(room)]);
        if chunk.len() > room {
            return Ok((bytes, true));
        }
    }
    Ok((bytes, false))
}
