//! From an API's response to a tool's result.

mod body;
mod content;
mod headers;

use std::{error::Error, io, iter::successors};

use axum::body::Body;
use http::{HeaderName, Response, StatusCode, header::RETRY_AFTER, response::Parts};
use toolgrain_core::{AuthError, BoxError, ToolError, ToolOutput};

use crate::backend::{NotConnected, Secrets};
use body::BodyReader;
use content::Payload;

/// How much of a server error's body is reported.
const MAX_REPORTED_BYTES: usize = 1024;

pub(crate) struct ReplySettings {
    pub(crate) max_bytes: usize,
    pub(crate) shown_headers: Vec<HeaderName>,
    bodies: BodyReader,
}

impl Default for ReplySettings {
    fn default() -> Self {
        Self { max_bytes: 4 << 20, shown_headers: Vec::new(), bodies: BodyReader::new() }
    }
}

pub(crate) struct ResponseReader<'a> {
    pub(crate) settings: &'a ReplySettings,
    pub(crate) tool: &'a str,
    pub(crate) is_read_only: bool,
    pub(crate) has_output_schema: bool,
    /// Whether the API's scopes are the MCP server's own.
    pub(crate) may_challenge: bool,
    pub(crate) secrets: &'a Secrets,
}

impl ResponseReader<'_> {
    pub(crate) async fn read(&self, response: Response<Body>) -> Result<ToolOutput, ToolError> {
        let (head, body) = response.into_parts();
        let status = head.status;
        if let Some(scopes) = headers::missing_scopes(&head).filter(|_| self.may_challenge) {
            return Err(ToolError::refusal(AuthError::InsufficientScope { scopes }.into()));
        }
        if status.is_redirection() {
            return Ok(self.redirect(&head));
        }
        let bodies = &self.settings.bodies;
        if !status.is_success() && !status.is_client_error() {
            let (bytes, _) = bodies.read(body, MAX_REPORTED_BYTES).await.unwrap_or_default();
            let body = self.secrets.redact(String::from_utf8_lossy(&bytes).into_owned());
            let wait =
                head.headers.get(RETRY_AFTER).and_then(|it| it.to_str().ok()?.parse::<u32>().ok());
            let what =
                wait.map_or("failed".into(), |seconds| format!("is unavailable for {seconds} s"));
            return Err(self.failure(&what, format!("the API answered {status}: {body}")));
        }
        let (mut bytes, is_cut) = (bodies.read(body, self.settings.max_bytes).await)
            .map_err(|cause| self.failure("broke off its answer", cause))?;
        if headers::is_compressed(&head) && !bytes.is_empty() {
            if status.is_success() {
                let cause = format!(
                    "the API answered {status} with a compressed body, which no request asks for"
                );
                return Err(self.failure("gave an answer that cannot be read", cause));
            }
            bytes.clear();
        }
        self.output(&head, Payload::of(bytes, &head.headers, is_cut), is_cut)
    }

    pub(crate) fn unreachable(&self, cause: BoxError) -> ToolError {
        let mut causes = successors(Some(&*cause as &dyn Error), |cause| (*cause).source());
        let is_refusal = |cause: &(dyn Error + 'static)| {
            cause
                .downcast_ref()
                .is_some_and(|it: &io::Error| it.kind() == io::ErrorKind::ConnectionRefused)
        };
        let why = match causes.any(is_refusal) {
            true => "the API refused the connection".into(),
            false if cause.is::<NotConnected>() => cause.to_string(),
            false => return self.failure("could not be reached, or gave no answer", cause),
        };
        ToolError::new(format!("Nothing was sent: {why}.")).caused_by(cause)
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
        let mut payload = payload.map_text(|text| self.secrets.redact(text));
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
                self.has_output_schema || (!shown.has_paging && payload.suits_structure());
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
        notes.extend(shown.into_text().map(|text| self.secrets.redact(text)));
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
        let mut output = ToolOutput::new().content(self.secrets.redact(text));
        // Only a 303 says that a change was made. A 302 often leads to a login page.
        let is_in_doubt = status != StatusCode::SEE_OTHER && !self.is_read_only;
        output.set_error(is_in_doubt || self.has_output_schema);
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
}
