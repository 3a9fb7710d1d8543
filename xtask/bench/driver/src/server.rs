//! A contestant's process: its core, its CPU time and its memory.

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use nix::sched::{CpuSet, sched_getaffinity, sched_setaffinity};
use nix::time::clock_getcpuclockid;
use nix::unistd::Pid;
use workload::{Mode, Profile};

use crate::contestant::Contestant;
use crate::load::{Issuer, Link, Pipes};
use crate::workloads::Workload;

const THIS_THREAD: Pid = Pid::from_raw(0);

/// One core for the server and another for the load.
pub struct Cores {
    server: CpuSet,
    load: CpuSet,
}

impl Cores {
    pub fn choose() -> Result<Self> {
        let allowed = sched_getaffinity(THIS_THREAD)?;
        let allowed: Vec<_> =
            (0..CpuSet::count()).filter(|core| allowed.is_set(*core) == Ok(true)).collect();
        let [server, load, ..] = allowed[..] else { bail!("the benchmark needs two cores") };
        let mut cores = Self { server: CpuSet::new(), load: CpuSet::new() };
        cores.server.set(server)?;
        cores.load.set(load)?;
        Ok(cores)
    }

    /// The child inherits this thread's core, and so has it from its first instruction.
    fn spawn(&self, command: &mut Command) -> Result<Child> {
        sched_setaffinity(THIS_THREAD, &self.server)?;
        let child =
            command.spawn().with_context(|| format!("starting {:?}", command.get_program()));
        sched_setaffinity(THIS_THREAD, &self.load)?;
        child
    }
}

pub struct Server(Child);

impl Server {
    pub fn start(
        contestant: Contestant,
        profile: Profile,
        cores: &Cores,
        issuer: &Issuer,
    ) -> Result<Self> {
        let mut command = Command::new(contestant.library.program());
        command.args([contestant.mode.to_string(), profile.to_string()]);
        // Settings such as RUST_BACKTRACE would change what a call costs.
        command.env_clear().envs(issuer.public_key()?);
        cores.spawn(command.stdin(Stdio::piped()).stdout(Stdio::piped())).map(Self)
    }

    pub fn connect(&mut self, mode: Mode, workload: &Workload) -> Result<Link> {
        let depth = workload.depth;
        let (input, output) =
            self.0.stdin.take().zip(self.0.stdout.take()).context("already connected")?;
        Ok(match mode {
            Mode::Stdio => Link::Stdio(Pipes::new(input, output, depth)?),
            Mode::Handle => Link::Handle(Pipes::new(input, output, depth)?),
            _ => {
                let line =
                    BufReader::new(output).lines().next().context("the server did not start")??;
                let (address, path) = line.split_once(' ').context("expected ADDRESS PATH")?;
                Link::over_http(address.parse()?, path, workload)?
            }
        })
    }

    pub fn id(&self) -> u32 {
        self.0.id()
    }

    /// User and system time of all threads, including those that have ended.
    pub fn cpu_time(&self) -> Result<Duration> {
        // The kernel brings another process's clock up to date when that process goes to sleep.
        std::thread::sleep(Duration::from_micros(500));
        Ok(clock_getcpuclockid(Pid::from_raw(self.id().try_into()?))?.now()?.into())
    }

    pub fn peak_mebibytes(&self) -> Result<f64> {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
        Ok(peak.context("the server has ended")?.trim().parse::<f64>()? / 1024.0)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // These fail only when the process has already gone.
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
