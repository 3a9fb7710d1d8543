//! Handlers: async functions whose parameters are extractors.

pub(crate) mod extract;
pub(crate) mod reply;

use crate::{
    call::{
        context::Context,
        error::ToolError,
        outcome::{Outcome, Work},
    },
    protocol::panic::catch,
};
use extract::{FromContext, Requirements};
use reply::IntoReply;

/// An async function or closure of up to eight extractors.
///
/// Each parameter implements [`FromContext`], and the output implements [`IntoReply`].
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a handler",
    label = "not a handler",
    note = "a handler is an `async fn`, or a `Clone` closure that returns a future, with at most eight parameters",
    note = "its future must be `Send`: hold no `Rc` and no `std::sync::MutexGuard` across an `.await`"
)]
pub trait Handler<Params>: Clone + Send + Sync + 'static {
    /// What the function returns.
    type Output;

    /// Calls the function.
    fn call(self, params: Params) -> impl Future<Output = Self::Output> + Send;
}

macro_rules! impl_for_arity {
    ($($param:ident)*) => {
        #[diagnostic::do_not_recommend]
        #[allow(non_snake_case, reason = "the type parameters name the values too")]
        impl<F, Fut, $($param,)*> Handler<($($param,)*)> for F
        where
            F: FnOnce($($param),*) -> Fut + Clone + Send + Sync + 'static,
            Fut: Future + Send,
        {
            type Output = Fut::Output;

            fn call(self, ($($param,)*): ($($param,)*)) -> impl Future<Output = Fut::Output> + Send {
                self($($param),*)
            }
        }

        #[allow(unused_variables, reason = "the empty tuple uses neither argument")]
        impl<$($param: FromContext,)*> FromContext for ($($param,)*) {
            async fn from_context(context: &Context) -> Result<Self, ToolError> {
                Ok(($($param::from_context(context).await?,)*))
            }

            fn declare(requirements: &mut Requirements) {
                $($param::declare(requirements);)*
            }
        }
    };
}

impl_for_arity!();
impl_for_arity!(A);
impl_for_arity!(A B);
impl_for_arity!(A B C);
impl_for_arity!(A B C D);
impl_for_arity!(A B C D E);
impl_for_arity!(A B C D E G);
impl_for_arity!(A B C D E G H);
impl_for_arity!(A B C D E G H I);

/// A handler with its types erased, but for what it gives.
pub(crate) struct BoxHandler<O> {
    pub(crate) requirements: Requirements,
    start: Box<dyn Fn(Context) -> Work<O> + Send + Sync>,
}

impl<O: 'static> BoxHandler<O> {
    pub(crate) fn new<H, P>(handler: H) -> Self
    where
        H: Handler<P, Output: IntoReply<O>>,
        P: FromContext,
    {
        Self::with_outcome(handler, Outcome::Complete)
    }

    /// For a kind of output that can also stand for another outcome.
    pub(crate) fn with_outcome<H, P>(handler: H, outcome_of: fn(O) -> Outcome<O>) -> Self
    where
        H: Handler<P, Output: IntoReply<O>>,
        P: FromContext,
    {
        let mut requirements = Requirements::default();
        P::declare(&mut requirements);
        H::Output::declare(&mut requirements);
        let start = move |context: Context| -> Work<O> {
            let handler = handler.clone();
            Box::pin(async move {
                let params = P::from_context(&context).await?;
                handler.call(params).await.into_reply().map(outcome_of)
            })
        };
        Self { requirements, start: Box::new(start) }
    }

    pub(crate) fn start(&self, context: Context) -> Work<O> {
        catch(|| (self.start)(context))
            .unwrap_or_else(|panic| Box::pin(async { Err(panic.into()) }))
    }
}
