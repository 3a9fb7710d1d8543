//! Reading responses.

use std::{collections::BTreeMap, fmt::Debug};

use bytes::Bytes;
use http::{HeaderMap, Response};
use http_body::Body;
use http_body_util::BodyExt;
use serde_json::Value;

use super::in_time;

#[derive(Debug)]
pub(crate) struct Answer {
    pub(crate) status: u16,
    pub(crate) headers: HeaderMap,
    pub(crate) body: Bytes,
}

impl Answer {
    pub(crate) async fn read(response: Response<impl Body<Error: Debug>>) -> Self {
        let (head, body) = response.into_parts();
        let body = in_time(body.collect()).await.unwrap().to_bytes();
        Self { status: head.status.as_u16(), headers: head.headers, body }
    }

    pub(crate) fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        assert_eq!(self.header("content-type"), Some("application/json"), "{self:?}");
        serde_json::from_slice(&self.body).unwrap()
    }

    /// The status, and the code of the JSON-RPC error if there is one.
    pub(crate) fn outcome(&self) -> (u16, Option<i64>) {
        let json = serde_json::from_slice::<Value>(&self.body).unwrap_or_default();
        (self.status, json["error"]["code"].as_i64())
    }

    /// The text of a tool that succeeded.
    #[track_caller]
    pub(crate) fn text(&self) -> String {
        let result = &self.json()["result"];
        assert!(self.status == 200 && result.is_object() && result["isError"] != true, "{self:?}");
        result["content"][0]["text"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub(crate) fn assert_refused(&self, status: u16, naming: &str) {
        assert_eq!(self.status, status, "{self:?}");
        let json = self.json();
        assert!(json["error"]["message"].as_str().unwrap().contains(naming), "{self:?}");
    }

    /// The parameters of the one `Bearer` challenge, which must be well formed.
    #[track_caller]
    pub(crate) fn challenge(&self) -> BTreeMap<&str, &str> {
        assert_eq!(self.headers.get_all("www-authenticate").iter().count(), 1, "{self:?}");
        let mut rest = self.header("www-authenticate").unwrap().strip_prefix("Bearer").unwrap();
        let mut parameters = BTreeMap::new();
        while !rest.is_empty() {
            let (name, quoted) = rest.strip_prefix(' ').unwrap().split_once("=\"").unwrap();
            let (value, after) = quoted.split_once('"').unwrap();
            assert!(!value.contains('\\') && parameters.insert(name, value).is_none(), "{self:?}");
            rest = if after.is_empty() { after } else { after.strip_prefix(',').unwrap() };
        }
        parameters
    }
}

/// An event stream, read as it arrives.
pub(crate) struct Events<B> {
    body: B,
    unread: String,
}

impl<B: Body<Data = Bytes, Error: Debug> + Unpin> Events<B> {
    #[track_caller]
    pub(crate) fn new(response: Response<B>) -> Self {
        assert_eq!(response.status(), 200);
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        Self { body: response.into_body(), unread: String::new() }
    }

    /// The lines of the next event or comment.
    pub(crate) async fn block(&mut self) -> Option<String> {
        loop {
            if let Some((block, rest)) = self.unread.clone().split_once("\n\n") {
                self.unread = rest.to_owned();
                return Some(block.to_owned());
            }
            let Some(frame) = in_time(self.body.frame()).await else {
                assert_eq!(self.unread, "", "the stream ended inside an event");
                return None;
            };
            self.unread += str::from_utf8(frame.unwrap().data_ref().unwrap()).unwrap();
        }
    }

    pub(crate) async fn message(&mut self) -> Option<Value> {
        loop {
            let block = self.block().await?;
            if !block.starts_with(':') {
                let data = block.strip_prefix("event: message\ndata: ").unwrap();
                return Some(serde_json::from_str(data).unwrap());
            }
        }
    }

    pub(crate) async fn rest(mut self) -> Vec<Value> {
        let mut messages = Vec::new();
        while let Some(message) = self.message().await {
            messages.push(message);
        }
        messages
    }
}
