//! The command line of a contestant, `MODE PROFILE`, and the settings that go with it.

use std::time::Duration;

use strum::{Display, EnumString};

/// How the messages reach the library.
#[derive(Clone, Copy, Debug, Display, EnumString, PartialEq)]
#[strum(serialize_all = "kebab-case")]
pub enum Mode {
    /// The library's usual HTTP server: for Toolgrain, the managed listener.
    Http,
    Nested,
    Layer,
    Hyper,
    Stdio,
    /// Direct calls in the contestant's own process.
    Handle,
}

impl Mode {
    pub fn is_http(self) -> bool {
        !matches!(self, Self::Stdio | Self::Handle)
    }
}

/// What the server is made of.
#[derive(Clone, Copy, Debug, Display, EnumString, PartialEq)]
#[strum(serialize_all = "kebab-case")]
pub enum Profile {
    /// Nine tools, two resources and a prompt. The next five profiles add to it.
    Plain,
    Templates,
    Jwt,
    /// With a login, whose one token the contestant announces.
    Login,
    /// A timeout, a concurrency limit and load shedding, from tower.
    Layers,
    Tracing,
    HundredTools,
    ThousandTools,
    /// Run-time tools, each with a schema of its own.
    ThousandSchemas,
    TenThousandSchemas,
    /// `Plain`, in a process whose address space is [`MEMORY_CAP_MEBIBYTES`].
    Capped,
    /// `Plain` with sessions on, resources that can be followed, and a tool that announces a change.
    Sessions,
    /// `Plain` with a tool whose calls are tasks, in memory. One is kept for [`BRIEFLY`] once it has ended.
    BriefTasks,
    /// As `BriefTasks`, but each is kept for an hour.
    Tasks,
    /// As `Tasks`, in the file or at the URL in [`STORE_VARIABLE`].
    TasksOnSqlite,
    TasksOnRedis,
    /// `Plain` with a search among 100 more tools, 10 skills and a view of 1 KiB.
    SmallPlugins,
    /// The same with 10,000 tools, 1,000 skills and a view of 512 KiB.
    LargePlugins,
    /// `Plain` with a rate limit that no load reaches.
    RateLimited,
}

/// How much a profile's plugins serve.
#[derive(Clone, Copy)]
pub struct PluginSizes {
    pub tools: usize,
    pub skills: usize,
    pub view_bytes: usize,
}

impl Profile {
    pub fn plugin_sizes(self) -> Option<PluginSizes> {
        match self {
            Self::SmallPlugins => Some(PluginSizes { tools: 100, skills: 10, view_bytes: 1 << 10 }),
            Self::LargePlugins => {
                Some(PluginSizes { tools: 10_000, skills: 1000, view_bytes: 512 << 10 })
            }
            _ => None,
        }
    }

    /// Whether it has a plugin for which the peers' contestants have no counterpart.
    pub fn is_timed_alone(self) -> bool {
        matches!(self, Self::SmallPlugins | Self::LargePlugins | Self::RateLimited)
    }

    /// How long a task is kept, for a profile that has tasks.
    pub fn keeps_tasks_for(self) -> Option<Duration> {
        match self {
            Self::BriefTasks => Some(BRIEFLY),
            Self::Tasks | Self::TasksOnSqlite | Self::TasksOnRedis => {
                Some(Duration::from_secs(3600))
            }
            _ => None,
        }
    }

    /// The names of the search tools, for a profile that has those and nothing else.
    pub fn catalog(self) -> Option<impl Iterator<Item = String>> {
        let count = match self {
            Self::HundredTools => 100,
            Self::ThousandTools | Self::ThousandSchemas => 1000,
            Self::TenThousandSchemas => 10_000,
            _ => return None,
        };
        Some((0..count).map(|n| format!("search_{n}")))
    }

    /// The name and the URI template of each resource template.
    pub fn templates(self) -> impl Iterator<Item = (String, String)> {
        let count = if self == Self::Templates { 1000 } else { 0 };
        (0..count).map(|n| (format!("shelf-{n}"), format!("notes://shelf-{n}/{{count}}")))
    }
}

pub const SEARCH_DESCRIPTION: &str = "Search one collection, and return the best matches first.";
pub const QUESTION: &str = "Who signs this?";
pub const MEMORY_CAP_MEBIBYTES: u64 = 256;
pub const PROGRESS_REPORTS: u32 = 3;
pub const LAYER_TIMEOUT: Duration = Duration::from_secs(30);
pub const LAYER_CONCURRENCY: usize = 1024;

/// rmcp looks at every stored task in each request, so it is fastest with few of them.
pub const BRIEFLY: Duration = Duration::from_millis(100);
pub const STORE_VARIABLE: &str = "BENCH_STORE";
/// The file with the reply that the floor sends.
pub const REPLY_VARIABLE: &str = "BENCH_REPLY";
/// If it is set, the runtime is that of `#[tokio::main]`, with this many workers.
pub const WORKERS_VARIABLE: &str = "BENCH_WORKERS";

pub const ISSUER: &str = "https://id.example.com";
pub const AUDIENCE: &str = "https://mcp.example.com/mcp";
pub const SCOPE: &str = "notes:read";
/// The environment variables that hold the issuer's public key, in two forms.
pub const JWKS_VARIABLE: &str = "BENCH_JWKS";
pub const PEM_VARIABLE: &str = "BENCH_PEM";
