//! Extractors: a handler's parameters.

use std::{
    any::type_name,
    ops::{Deref, DerefMut},
};

use http::Extensions;
use schemars::JsonSchema;
use serde::de::{DeserializeOwned, IgnoredAny};

use crate::{
    auth::{
        identity::Identity,
        scope::{BearerToken, VerifiedCaller},
    },
    call::{
        context::Context,
        error::{ToolError, ToolErrorKind},
    },
    relay::notifier::Notifier,
    schema::{derive::Derived, input::ReadError},
};

/// A handler's parameter, made from the call.
///
/// ```
/// use toolgrain_core::{Context, FromContext, ToolError};
///
/// struct Locale(String);
///
/// impl FromContext for Locale {
///     async fn from_context(context: &Context) -> Result<Self, ToolError> {
///         let locale = context.meta("com.example/locale");
///         let locale = locale.as_ref().and_then(|locale| locale.as_str());
///         Ok(Self(locale.ok_or_else(|| ToolError::new("Send a locale."))?.to_owned()))
///     }
/// }
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not an extractor, so it cannot be a handler's parameter",
    label = "this handler has a parameter that is not an extractor",
    note = "take arguments as `Args<T>`, where `T` is a struct that derives `Deserialize` and `JsonSchema`",
    note = "take shared values as `State<T>` or `Extension<T>`, from toolgrain_core and not from axum"
)]
pub trait FromContext: Sized + Send + 'static {
    /// Makes the parameter, or fails the call before the handler runs.
    fn from_context(context: &Context) -> impl Future<Output = Result<Self, ToolError>> + Send;

    /// Makes an `Option<Self>` parameter. By default an error made by [`ToolError::new`] gives
    /// `None`, and any other still fails the call.
    fn optional_from_context(
        context: &Context,
    ) -> impl Future<Output = Result<Option<Self>, ToolError>> + Send {
        async {
            match Self::from_context(context).await {
                Err(error) if error.kind() == ToolErrorKind::Shown => Ok(None),
                other => other.map(Some),
            }
        }
    }

    /// Says what `build()` must check. An extractor that uses others calls their `declare`.
    fn declare(_requirements: &mut Requirements) {}
}

/// What a handler needs of the server, gathered by [`FromContext::declare`].
#[derive(Debug, Default)]
pub struct Requirements {
    /// Each `Args<T>`, and whether it is inside an `Option`.
    pub(crate) arguments: Vec<(Derived, bool)>,
    pub(crate) output: Option<Derived>,
    pub(crate) state: Vec<NeededState>,
    pub(crate) identity: bool,
    pub(crate) from_request: Vec<&'static str>,
}

impl Requirements {
    /// Says that the extractor `T` reads what only the request has, such as a header. A call that
    /// is run again from the store has no request, so `build()` refuses `T` in such a tool.
    pub fn needs_request<T>(&mut self) {
        self.from_request.push(type_name::<T>());
    }
}

#[derive(Debug)]
pub(crate) struct NeededState {
    pub(crate) type_name: &'static str,
    pub(crate) is_in: fn(&Extensions) -> bool,
}

impl<T: FromContext> FromContext for Option<T> {
    async fn from_context(context: &Context) -> Result<Self, ToolError> {
        T::optional_from_context(context).await
    }

    fn declare(requirements: &mut Requirements) {
        let mut inner = Requirements::default();
        T::declare(&mut inner);
        requirements.from_request.append(&mut inner.from_request);
        requirements
            .arguments
            .extend(inner.arguments.into_iter().map(|(derived, _)| (derived, true)));
    }
}

#[doc = include_str!("../docs/args.md")]
#[derive(Clone, Copy, Debug, Default)]
pub struct Args<T>(pub T);

impl<T: DeserializeOwned + JsonSchema + Send + 'static> FromContext for Args<T> {
    async fn from_context(context: &Context) -> Result<Self, ToolError> {
        let input = context.entry().input.as_ref();
        let input = input.ok_or("an extractor reads `Args` but does not `declare` it")?;
        input.read_all(context.argument_text()).map(Self).map_err(|error| match error {
            ReadError::Arguments(text) => ToolError::invalid_arguments(text),
            ReadError::Type(mistake) => mistake.into(),
        })
    }

    async fn optional_from_context(context: &Context) -> Result<Option<Self>, ToolError> {
        let sent: std::collections::BTreeMap<String, IgnoredAny> = context.arguments()?;
        if sent.is_empty() { Ok(None) } else { Self::from_context(context).await.map(Some) }
    }

    fn declare(requirements: &mut Requirements) {
        requirements.arguments.reserve_exact(1);
        requirements.arguments.push((Derived::of_input::<T>(), false));
    }
}

#[doc = include_str!("../docs/state.md")]
#[derive(Clone, Copy, Debug, Default)]
pub struct State<T>(pub T);

/// A clone of a value that a tower layer or a transport attached to the request.
#[derive(Clone, Copy, Debug, Default)]
pub struct Extension<T>(pub T);

/// Implements both forms of an extractor that looks a value up.
macro_rules! look_up {
    (|$context:ident| $find:expr, $missing:expr) => {
        async fn from_context(
            context: &$crate::call::context::Context,
        ) -> Result<Self, $crate::call::error::ToolError> {
            Ok(Self::optional_from_context(context).await?.ok_or_else(|| $missing)?)
        }

        async fn optional_from_context(
            $context: &$crate::call::context::Context,
        ) -> Result<Option<Self>, $crate::call::error::ToolError> {
            Ok($find)
        }
    };
}
pub(crate) use look_up;

impl<T: Clone + Send + Sync + 'static> FromContext for State<T> {
    look_up!(
        |context| context.entry().state.get().cloned().map(Self),
        format!("the server has no state of type `{}`", type_name::<T>())
    );

    fn declare(requirements: &mut Requirements) {
        let is_in = |state: &Extensions| state.get::<T>().is_some();
        requirements.state.push(NeededState { type_name: type_name::<T>(), is_in });
    }
}

impl<T: Clone + Send + Sync + 'static> FromContext for Extension<T> {
    look_up!(
        |context| context.extensions().get().cloned().map(Self),
        format!("no layer or transport attached an extension of type `{}`", type_name::<T>())
    );

    fn declare(requirements: &mut Requirements) {
        requirements.needs_request::<Self>();
    }
}

impl FromContext for Identity {
    look_up!(|context| context.identity().cloned(), "the caller is not signed in");

    fn declare(requirements: &mut Requirements) {
        requirements.identity = true;
    }
}

impl FromContext for BearerToken {
    look_up!(|context| context.request().caller.token.clone(), "the caller sent no bearer token");

    fn declare(requirements: &mut Requirements) {
        Identity::declare(requirements);
        requirements.needs_request::<Self>();
    }
}

impl FromContext for VerifiedCaller {
    async fn from_context(context: &Context) -> Result<Self, ToolError> {
        let request = context.request();
        Ok(Self { guard_id: request.guard().map(|guard| guard.id), caller: request.caller.clone() })
    }
}

impl FromContext for Notifier {
    async fn from_context(context: &Context) -> Result<Self, ToolError> {
        Ok(Self::new(context.request().settings().relay.clone()))
    }
}

impl FromContext for Context {
    async fn from_context(context: &Context) -> Result<Self, ToolError> {
        Ok(context.clone())
    }
}

macro_rules! deref_to_inner {
    ($($wrapper:ident)*) => {$(
        impl<T> Deref for $wrapper<T> {
            type Target = T;

            fn deref(&self) -> &T {
                &self.0
            }
        }

        impl<T> DerefMut for $wrapper<T> {
            fn deref_mut(&mut self) -> &mut T {
                &mut self.0
            }
        }
    )*};
}

deref_to_inner!(Args State Extension);
