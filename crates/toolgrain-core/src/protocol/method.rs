//! The methods that a server knows.

macro_rules! methods {
    ($($variant:ident = $name:literal,)*) => {
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub(crate) enum Method {
            $($variant,)*
            Other(Box<str>),
        }

        impl Method {
            pub(crate) fn named(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    _ => Self::Other(name.into()),
                }
            }

            /// The name of a known method. Telemetry uses it, where a peer must not choose names.
            pub(crate) fn known_name(&self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Other(_) => "_OTHER",
                }
            }
        }
    };
}

methods! {
    CallTool = "tools/call",
    Cancelled = "notifications/cancelled",
    Complete = "completion/complete",
    Discover = "server/discover",
    GetPrompt = "prompts/get",
    Initialize = "initialize",
    ListPrompts = "prompts/list",
    ListResources = "resources/list",
    ListTemplates = "resources/templates/list",
    ListTools = "tools/list",
    Ping = "ping",
    ReadResource = "resources/read",
}

impl Method {
    pub(crate) fn as_str(&self) -> &str {
        match self {
            Self::Other(name) => name,
            known => known.known_name(),
        }
    }

    /// Whether the protocol lets the method stop to ask the client something.
    pub(crate) fn can_ask(&self) -> bool {
        self.target_key().is_some()
    }

    /// The parameter that names what the method acts on.
    pub(crate) fn target_key(&self) -> Option<&'static str> {
        match self {
            Self::CallTool | Self::GetPrompt => Some("name"),
            Self::ReadResource => Some("uri"),
            _ => None,
        }
    }
}
