//! What a transport sees of a server.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use toolgrain_core::{
    AuthError, AuthScope, BoxError, Credentials, HandleOptions, Identity, Message, Response,
    Server,
    adapter::{Lifecycle, Limits, MethodInfo, Protection},
};

/// What answers messages: a [`Server`], or your own wrapper around one.
///
/// Adapters hold an `Arc<dyn Endpoint>`. Each method is the `Server` method of the same name.
pub trait Endpoint: Send + Sync + 'static {
    /// Answers one message, or one batch.
    fn handle(&self, message: Message, options: HandleOptions) -> BoxFuture<'_, Option<Response>>;

    /// As [`handle`](Self::handle), with a future that can be spawned.
    fn handle_owned(
        self: Arc<Self>,
        message: Message,
        options: HandleOptions,
    ) -> BoxFuture<'static, Option<Response>> {
        Box::pin(async move { self.handle(message, options).await })
    }

    /// Checks a caller's credentials, for one call of [`handle`](Self::handle).
    fn authorize<'a>(
        &'a self,
        credentials: Credentials<'a>,
    ) -> BoxFuture<'a, Result<AuthScope, AuthError>>;

    /// Admits a caller whom the program vouches for, for one call of [`handle`](Self::handle).
    fn authorize_as(&self, identity: Identity) -> Result<AuthScope, AuthError>;

    /// What the method of this name has declared, if the server has it.
    fn method_info(&self, method: &str) -> Option<MethodInfo>;

    /// How the server is protected, if it has `auth`.
    fn protection(&self) -> Option<&Protection>;

    /// Whether the server is claimed or closed, and what it holds.
    fn lifecycle(&self) -> &Lifecycle;

    /// The limits in force.
    fn limits(&self) -> &Limits;

    /// Passes a transport's error to `on_error`.
    fn report(&self, error: BoxError);
}

impl Endpoint for Server {
    fn handle(&self, message: Message, options: HandleOptions) -> BoxFuture<'_, Option<Response>> {
        Box::pin(Server::handle(self, message, options))
    }

    fn handle_owned(
        self: Arc<Self>,
        message: Message,
        options: HandleOptions,
    ) -> BoxFuture<'static, Option<Response>> {
        Box::pin(async move { Server::handle(&self, message, options).await })
    }

    fn authorize<'a>(
        &'a self,
        credentials: Credentials<'a>,
    ) -> BoxFuture<'a, Result<AuthScope, AuthError>> {
        Box::pin(Server::authorize(self, credentials))
    }

    fn authorize_as(&self, identity: Identity) -> Result<AuthScope, AuthError> {
        Server::authorize_as(self, identity)
    }

    fn method_info(&self, method: &str) -> Option<MethodInfo> {
        Server::method_info(self, method)
    }

    fn protection(&self) -> Option<&Protection> {
        Server::protection(self)
    }

    fn lifecycle(&self) -> &Lifecycle {
        Server::lifecycle(self)
    }

    fn limits(&self) -> &Limits {
        Server::limits(self)
    }

    fn report(&self, error: BoxError) {
        Server::report(self, error);
    }
}

impl<E: Endpoint + ?Sized> Endpoint for Arc<E> {
    fn handle(&self, message: Message, options: HandleOptions) -> BoxFuture<'_, Option<Response>> {
        E::handle(self, message, options)
    }

    fn handle_owned(
        self: Arc<Self>,
        message: Message,
        options: HandleOptions,
    ) -> BoxFuture<'static, Option<Response>> {
        E::handle_owned(Arc::unwrap_or_clone(self), message, options)
    }

    fn authorize<'a>(
        &'a self,
        credentials: Credentials<'a>,
    ) -> BoxFuture<'a, Result<AuthScope, AuthError>> {
        E::authorize(self, credentials)
    }

    fn authorize_as(&self, identity: Identity) -> Result<AuthScope, AuthError> {
        E::authorize_as(self, identity)
    }

    fn method_info(&self, method: &str) -> Option<MethodInfo> {
        E::method_info(self, method)
    }

    fn protection(&self) -> Option<&Protection> {
        E::protection(self)
    }

    fn lifecycle(&self) -> &Lifecycle {
        E::lifecycle(self)
    }

    fn limits(&self) -> &Limits {
        E::limits(self)
    }

    fn report(&self, error: BoxError) {
        E::report(self, error);
    }
}
