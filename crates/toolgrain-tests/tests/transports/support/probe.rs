//! A transport of both kinds, which records what is done to it and fails as it is told.

use std::{future::pending, sync::Arc};

use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::Value;
use toolgrain_core::{BoxError, Extensions, Message};
use toolgrain_transport::{
    Callbacks, Endpoint, RequestCallbacks, RequestTransport, Transport, TransportError,
    TransportHandle, connect, listen,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Step {
    Start,
    Send,
    Flush,
    Close,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fault {
    Fail,
    Panic,
    Hang,
    /// Calls the `close` callback from inside the step.
    Reenter,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Messages,
    Requests,
}

pub(crate) const KINDS: [Kind; 2] = [Kind::Messages, Kind::Requests];

#[derive(Clone)]
enum Link {
    Messages(Callbacks),
    Requests(Arc<dyn Endpoint>, RequestCallbacks),
}

#[derive(Default)]
struct Record {
    steps: Vec<Step>,
    sent: Vec<Value>,
    link: Option<Link>,
}

/// Clones share their record.
#[derive(Clone, Default)]
pub(crate) struct Probe {
    record: Arc<Mutex<Record>>,
    fault: Option<(Step, Fault)>,
    /// What arrives before `start` returns.
    pub(crate) early: Vec<Value>,
    pub(crate) extensions: Extensions,
}

impl Probe {
    pub(crate) fn faulty(step: Step, fault: Fault) -> Self {
        Self { fault: Some((step, fault)), ..Self::default() }
    }

    pub(crate) async fn run(
        &self,
        kind: Kind,
        server: &(impl Endpoint + Clone),
    ) -> Result<TransportHandle, TransportError> {
        match kind {
            Kind::Messages => connect(server.clone(), self.clone()).await,
            Kind::Requests => listen(server.clone(), self.clone()).await,
        }
    }

    pub(crate) fn steps(&self) -> Vec<Step> {
        self.record.lock().steps.clone()
    }

    pub(crate) fn sent(&self) -> Vec<Value> {
        self.record.lock().sent.clone()
    }

    pub(crate) fn callbacks(&self) -> Callbacks {
        let Link::Messages(callbacks) = self.link() else { panic!("it carries requests") };
        callbacks
    }

    /// Passes on a client's message, as this kind of transport does.
    pub(crate) fn deliver(&self, message: Value) {
        let message = Message::from_value(message).unwrap();
        match self.link() {
            Link::Messages(callbacks) => callbacks.message(message),
            Link::Requests(endpoint, _) => {
                let probe = self.clone();
                tokio::spawn(async move {
                    let response = endpoint.handle(message, Default::default()).await;
                    response.map(|response| probe.note_sent(&response.into_bytes()))
                });
            }
        }
    }

    pub(crate) fn call_close(&self) {
        match self.link() {
            Link::Messages(callbacks) => callbacks.close(),
            Link::Requests(_, callbacks) => callbacks.close(),
        }
    }

    pub(crate) fn call_error(&self, text: &str) {
        match self.link() {
            Link::Messages(callbacks) => callbacks.error(text),
            Link::Requests(_, callbacks) => callbacks.error(text),
        }
    }

    fn link(&self) -> Link {
        self.record.lock().link.clone().expect("it has not started")
    }

    fn note_sent(&self, message: &[u8]) {
        self.record.lock().sent.push(serde_json::from_slice(message).unwrap());
    }

    async fn begin(&self, link: Link) -> Result<(), BoxError> {
        self.record.lock().link = Some(link);
        self.early.iter().for_each(|message| self.deliver(message.clone()));
        tokio::task::yield_now().await;
        self.take(Step::Start).await
    }

    async fn take(&self, step: Step) -> Result<(), BoxError> {
        self.record.lock().steps.push(step);
        match self.fault.filter(|(at, _)| *at == step).map(|(_, fault)| fault) {
            Some(Fault::Fail) => return Err(format!("{step:?} broke").into()),
            Some(Fault::Panic) => panic!("{step:?} broke"),
            Some(Fault::Hang) => pending().await,
            Some(Fault::Reenter) => self.call_close(),
            None => {}
        }
        Ok(())
    }
}

impl Transport for Probe {
    async fn start(&mut self, callbacks: Callbacks) -> Result<(), BoxError> {
        self.begin(Link::Messages(callbacks)).await
    }

    async fn send(&mut self, message: Bytes) -> Result<(), BoxError> {
        self.take(Step::Send).await.map(|()| self.note_sent(&message))
    }

    async fn flush(&mut self) -> Result<(), BoxError> {
        self.take(Step::Flush).await
    }

    async fn close(&mut self) -> Result<(), BoxError> {
        self.take(Step::Close).await
    }

    fn extensions(&self) -> Extensions {
        self.extensions.clone()
    }
}

impl RequestTransport for Probe {
    async fn start(
        &mut self,
        endpoint: Arc<dyn Endpoint>,
        callbacks: RequestCallbacks,
    ) -> Result<(), BoxError> {
        self.begin(Link::Requests(endpoint, callbacks)).await
    }

    async fn close(&mut self) -> Result<(), BoxError> {
        self.take(Step::Close).await
    }
}
