//! A server on an in-memory connection and a paused clock, whose calls end when the test says so.

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use toolgrain_core::{
    Args, Context, RequestId, Revision, Server, ServerBuilder, Tool, ToolError,
    ask::{Answer, Form},
};
use toolgrain_tests::direct::Reports;
use toolgrain_transport::{
    TransportHandle, connect,
    memory::{self, MemoryClient},
};

use super::{now, settle, wire};

#[derive(Deserialize, JsonSchema)]
struct Text {
    text: String,
}

async fn ask(context: Context) -> Result<String, ToolError> {
    Ok(match context.ask("text", Form::<Text>::new("Say something."))? {
        Answer::Accepted(form) => form.text,
        Answer::Declined => "declined".into(),
        Answer::Cancelled => "cancelled".into(),
    })
}

/// A server with the tools `echo` and `ask`.
pub(crate) fn builder() -> ServerBuilder {
    Server::builder("test", "1.0.0")
        .tool(Tool::new("echo", |Args(input): Args<Text>| async { input.text }))
        .tool(Tool::new("ask", ask))
}

/// A running call of `hold`. It ignores cancellation, and returns when this is finished or dropped.
pub(crate) struct Held {
    pub(crate) context: Context,
    result: oneshot::Sender<String>,
}

impl Held {
    pub(crate) fn finish(self, text: &str) {
        self.result.send(text.into()).expect("the call was dropped");
    }

    pub(crate) fn was_dropped(&self) -> bool {
        self.result.is_closed()
    }
}

/// The tool `hold`, and its calls as they start.
pub(crate) fn hold_tool() -> (Tool, mpsc::UnboundedReceiver<Held>) {
    let (started, calls) = mpsc::unbounded_channel();
    let hold = move |context: Context| async move {
        let (result, finished) = oneshot::channel();
        _ = started.send(Held { context, result });
        finished.await.unwrap_or_default()
    };
    (Tool::new("hold", hold), calls)
}

pub(crate) struct Rig {
    pub(crate) server: Server,
    pub(crate) connection: TransportHandle,
    pub(crate) client: MemoryClient,
    pub(crate) reports: Reports,
    calls: mpsc::UnboundedReceiver<Held>,
}

impl Rig {
    pub(crate) async fn new() -> Self {
        Self::with(builder()).await
    }

    pub(crate) async fn with(builder: ServerBuilder) -> Self {
        let ((hold, calls), reports) = (hold_tool(), Reports::default());
        let server = builder.tool(hold).on_error(reports.sink()).build().unwrap();
        let (transport, client) = memory::pair();
        let connection = connect(server.clone(), transport).await.unwrap();
        Self { server, connection, client, reports, calls }
    }

    pub(crate) async fn initialize(&mut self, revision: Revision) {
        let reply = self.exchange(wire::initialize(revision)).await;
        assert_eq!(reply["result"]["protocolVersion"], revision.as_str());
    }

    /// Sends `message`, and lets the server do all that it can.
    pub(crate) async fn send(&self, message: Value) {
        now(self.client.send(message.to_string())).await.expect("the reader is paused").unwrap();
        settle().await;
    }

    /// Sends messages until the server takes no more, and gives their number.
    pub(crate) async fn flood(&self, message: impl Fn(u64) -> Value) -> u64 {
        for sent in 0..5_000 {
            match now(self.client.send(message(sent).to_string())).await {
                Some(result) => result.unwrap(),
                None => return sent,
            }
        }
        panic!("the reader never paused");
    }

    pub(crate) async fn receive(&mut self) -> Value {
        self.try_receive().await.expect("the server has nothing to say")
    }

    pub(crate) async fn exchange(&mut self, message: Value) -> Value {
        self.send(message).await;
        self.receive().await
    }

    /// All that the server has to say for now.
    pub(crate) async fn drain(&mut self) -> Vec<Value> {
        let mut messages = Vec::new();
        while let Some(message) = self.try_receive().await {
            messages.push(message);
        }
        messages
    }

    pub(crate) async fn assert_silent(&mut self) {
        assert_eq!(self.try_receive().await, None);
    }

    async fn try_receive(&mut self) -> Option<Value> {
        Some(serde_json::from_slice(&now(self.client.receive()).await??).unwrap())
    }

    /// Calls `hold`, which must start at once.
    pub(crate) async fn hold(&mut self, id: u64) -> Held {
        self.send(wire::call(id, "hold")).await;
        self.started(id).await
    }

    pub(crate) async fn started(&mut self, id: u64) -> Held {
        let held = now(self.calls.recv()).await.flatten().expect("no call has started");
        assert_eq!(*held.context.request_id(), RequestId::Number(id.into()));
        held
    }

    pub(crate) async fn assert_none_started(&mut self) {
        assert!(now(self.calls.recv()).await.is_none(), "a call has started");
    }

    pub(crate) async fn has_closed(&self) -> bool {
        now(self.connection.closed()).await.is_some()
    }
}
