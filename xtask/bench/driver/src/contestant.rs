//! The libraries, and what each can do.

use std::fmt;
use std::path::PathBuf;

use anyhow::Result;
use workload::{Mode, Profile};

use crate::cargo::{self, Package, in_bench, in_repository};
use crate::workloads::{Feature, Workload};

pub const RMCP_OPENAPI_VERSION: &str = "0.32.1";
const RMCP_OPENAPI_PROGRAM: &str = "rmcp-openapi-server";

#[derive(Clone, Copy, PartialEq)]
pub enum Library {
    Toolgrain,
    Rmcp,
    TowerMcp,
    Turbomcp,
    /// A server that only moves the bytes of Toolgrain's requests and replies.
    Floor,
    /// An axum handler that reads nothing, and returns a constant.
    BareAxum,
    /// An axum API with its operations as Toolgrain's tools, in one process.
    Openapi,
    /// The `openapi-gateway` example.
    Gateway,
    RmcpOpenapi,
    /// Any program that takes a contestant's command line, such as an earlier build of one.
    Beside(&'static str),
}

impl Library {
    pub const ALL: [Self; 8] = [
        Self::Toolgrain,
        Self::Rmcp,
        Self::TowerMcp,
        Self::Turbomcp,
        Self::Floor,
        Self::Openapi,
        Self::Gateway,
        Self::RmcpOpenapi,
    ];
    pub const GATEWAYS: [Self; 2] = [Self::Gateway, Self::RmcpOpenapi];
    pub const PEERS: [Self; 3] = [Self::Rmcp, Self::TowerMcp, Self::Turbomcp];

    pub fn name(self) -> &'static str {
        match self {
            Self::Toolgrain => "toolgrain",
            Self::Rmcp => "rmcp",
            Self::TowerMcp => "tower-mcp",
            Self::Turbomcp => "turbomcp",
            Self::Floor => "floor",
            Self::BareAxum => "bare-axum",
            Self::Openapi => "openapi",
            Self::Gateway => "openapi-gateway",
            Self::RmcpOpenapi => "rmcp-openapi",
            Self::Beside(path) => path.rsplit_once('/').map_or(path, |(_, file)| file),
        }
    }

    pub fn package(self) -> Package {
        match self {
            Self::Gateway => Package { workspace: in_repository(""), name: self.name().into() },
            Self::BareAxum => Self::Floor.package(),
            _ => Package { workspace: in_bench(""), name: format!("bench-{}", self.name()) },
        }
    }

    pub fn build(self) -> Result<()> {
        eprintln!("Building {}", self.name());
        match self {
            Self::RmcpOpenapi => {
                cargo::install(RMCP_OPENAPI_PROGRAM, RMCP_OPENAPI_VERSION, &in_bench("target/peer"))
            }
            _ => self.package().build(&in_bench("target")),
        }
    }

    /// Whether `other` must be built for this one to run. A gateway needs an API to call, and
    /// the floor Toolgrain's reply.
    pub fn needs(self, other: Self) -> bool {
        self == other
            || (Self::GATEWAYS.contains(&self) && other == Self::Openapi)
            || matches!(
                (self, other),
                (Self::Floor, Self::Toolgrain) | (Self::BareAxum, Self::Floor)
            )
    }

    pub fn program(self) -> PathBuf {
        match self {
            Self::Beside(path) => path.into(),
            Self::RmcpOpenapi => in_bench("target/peer/bin").join(RMCP_OPENAPI_PROGRAM),
            _ => in_bench("target/release").join(self.package().name),
        }
    }

    /// Toolgrain has a second program, so that its first links no more than rmcp's does.
    pub fn program_for(self, profile: Profile) -> PathBuf {
        use Profile::*;
        let needs_more = matches!(profile, Jwt | Login | TasksOnSqlite | TasksOnRedis)
            || profile.is_timed_alone();
        match self {
            Self::Toolgrain if needs_more => in_bench("target/release/bench-toolgrain-extras"),
            _ => self.program(),
        }
    }

    pub fn on(self, mode: Mode) -> Contestant {
        Contestant { library: self, mode }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Contestant {
    pub library: Library,
    pub mode: Mode,
}

impl Contestant {
    /// Whether the library has what the workload needs, without its user writing that.
    pub fn can_serve(self, workload: &Workload) -> bool {
        use {Library::*, Mode::*};
        match (self.library, self.mode, workload.profile, workload.feature) {
            (_, Stdio, Profile::Jwt, _) => false,
            // Direct calls are always made one at a time.
            (_, Handle, _, Feature::None) if workload.depth == 1 => false,
            (Toolgrain, ..) => true,
            // It knows one reply, and gets that from a call with no token.
            (Floor, Http | Stdio, profile, feature) => {
                profile != Profile::Jwt
                    && matches!(feature, Feature::None | Feature::OlderRevision | Feature::Repair)
            }
            (Floor, ..) => false,
            (_, _, profile, _) if profile.is_timed_alone() => false,
            (_, Nested | Layer | Hyper, ..) | (.., Feature::Repair) => false,
            // Its contestant has the plain workloads only.
            (Turbomcp, Http | Stdio, Profile::Plain | Profile::Tracing, Feature::None) => true,
            (Turbomcp, ..) => false,
            (Rmcp, Handle, ..) | (Rmcp, Stdio, Profile::Layers, _) => false,
            (Rmcp, _, Profile::Jwt | Profile::Templates, _) => false,
            (TowerMcp, Handle, Profile::Jwt, _) => false,
            // On stdio its result overtakes its progress reports.
            (TowerMcp, Stdio | Handle, _, Feature::Progress) => false,
            _ => true,
        }
    }
}

impl fmt::Display for Contestant {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.pad(&format!("{}/{}", self.library.name(), self.mode))
    }
}
