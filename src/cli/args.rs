//! The command line's grammar and help.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::str::FromStr;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand, ValueEnum};
use phidiff_backends::BackendKind;
use phidiff_compiler::{Fault, FaultSet, Pass, PassSet};
use phidiff_ir::Feature;
use phidiff_machine::ExecKind;
use strum::VariantNames;

use crate::process::{WorkerArgs, supervisor};
use crate::setup::processor::NamedTarget;
use crate::store::record::Shard;
use crate::tester::probe;

/// A differential fuzzer for compiler back ends
#[derive(Debug, Parser)]
#[command(
    name = "phidiff",
    version,
    max_term_width = 100,
    after_help = "\
Examples:
  phidiff fuzz --time 60s                          fuzz the built-in back end
  phidiff fuzz --backend llvm --target aarch64     fuzz LLVM until interrupted
  phidiff check bug.ll                             test a file
  phidiff gate corpus --baseline known --time 5m   fail only on new bugs

Exit status: 1 if there are findings; else 2 for bad usage, bad input, a broken tool or nothing \
compared; else 0."
)]
pub struct Cli {
    #[arg(long = supervisor::OPTION, hide = true)]
    pub worker: Option<WorkerArgs>,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Run a campaign, or resume the one with the same settings
    #[command(after_help = "\
Examples:
  phidiff fuzz --plant addr-through-phi-temp --cases 2000
  phidiff fuzz --backend llvm --llc llc-22 --target riscv64 --time 10m
  phidiff fuzz --seed 7 --cases 1000000 --shard 0/4 --out shard-0")]
    Fuzz(Fuzz),
    /// Test the functions of given files or folders
    #[command(after_help = "\
Examples:
  phidiff check phidiff-out/findings/*/case.ll
  phidiff check --backend llvm --target aarch64 --flags='-O2' tests/")]
    Check(Check),
    /// Shrink a failing file
    #[command(after_help = "\
Examples:
  phidiff reduce --backend llvm big.ll -o small.ll
  phidiff reduce --bytes crash-1a2b3c -o small.ll")]
    Reduce(Reduce),
    /// Replay a corpus, fuzz for a budget, and fail only on what is new
    #[command(after_help = "\
Examples:
  phidiff gate corpus --baseline known-bugs --time 5m --junit gate.xml
  phidiff gate corpus --baseline known-bugs --accept")]
    Gate(Gate),
    /// Write DIR/report/index.html
    Report {
        /// The output folder of `fuzz`, `gate` or `merge`
        dir: PathBuf,
    },
    /// Join campaigns, with one finding for each bug
    #[command(after_help = "Example:\n  phidiff merge shard-* --out all")]
    Merge(Merge),
    /// Print one generated case
    #[command(after_help = "Example:\n  phidiff gen --seed 7 --case 120 --without vectors")]
    Gen(Gen),
    /// Interpret a file's calls
    Run {
        file: PathBuf,
        #[command(flatten)]
        setup: SetupArgs,
    },
    /// Run the built-in compiler alone
    #[command(after_help = "\
Examples:
  phidiff compile -O2 --phi-edge-split=1 f.ll
  phidiff compile -Om1 --emit obj f.ll -o f.o && gcc -m32 main.c f.o")]
    Compile(Compile),
    /// List the faults that --plant can put into the built-in compiler
    Bugs(Bugs),
    /// List the features that --without can remove
    Features,
    /// Print a shell's completion script
    #[command(after_help = "Example:\n  source <(phidiff completions bash)")]
    Completions { shell: clap_complete::Shell },
    #[command(name = probe::SUBCOMMAND, hide = true)]
    Probe,
}

#[derive(Clone, Debug, Args)]
#[command(next_help_heading = "What is tested")]
pub struct SetupArgs {
    /// The compiler [default: builtin]
    #[arg(long, value_parser = named::<BackendKind>())]
    pub backend: Option<BackendKind>,
    /// x86-32, x86-64, aarch64, riscv64 or amdgcn, or a triple
    #[arg(long)]
    pub target: Option<NamedTarget>,
    /// The llc to test [default: the newest on PATH]
    #[arg(long, value_name = "PATH")]
    pub llc: Option<PathBuf>,
    /// One configuration's flags; repeat it for each, in place of the default set
    #[arg(long, allow_hyphen_values = true)]
    pub flags: Vec<String>,
    /// What runs the machine code [default: auto]
    #[arg(long, value_parser = named::<ExecKind>())]
    pub exec: Option<ExecKind>,
    /// Faults to put into the built-in compiler; `phidiff bugs` lists them
    #[arg(long, value_name = "NAME[,NAME]", value_delimiter = ',')]
    pub plant: Vec<String>,
    /// The settings file [default: ./phidiff.toml, if there is one]
    #[arg(long, value_name = "FILE")]
    pub config: Option<PathBuf>,
}

#[derive(Debug, Args)]
pub struct Common {
    /// How many threads to use [default: one for each core]
    #[arg(long, short, value_name = "N")]
    pub jobs: Option<NonZeroUsize>,
    /// Print the result as one JSON object
    #[arg(long)]
    pub json: bool,
}

/// Which cases are generated.
#[derive(Debug, Args)]
pub struct SeedArgs {
    /// Another seed gives other cases [default: 0, but `fuzz` draws one and keeps it for resuming]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Features not to generate; `phidiff features` lists them
    #[arg(long, value_name = "FEATURE", value_delimiter = ',', value_parser = feature)]
    pub without: Vec<Feature>,
}

/// What `fuzz` and `gate` share.
#[derive(Debug, Args)]
pub struct Budget {
    /// Stop before this case number, counting earlier runs and all shards
    #[arg(long, value_name = "N")]
    pub cases: Option<u64>,
    /// End this long after the command starts, such as 60s, 10m or 2h
    #[arg(long, value_parser = duration)]
    pub time: Option<Duration>,
    #[command(flatten)]
    pub seed_args: SeedArgs,
    /// Take only part I of N of the cases, where I counts from 0; all parts need one --seed
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Where campaigns and findings are kept [default: phidiff-out]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Also show what was executed, and in JSON where the time went
    #[arg(long)]
    pub stats: bool,
}

#[derive(Debug, Args)]
pub struct Fuzz {
    #[command(flatten)]
    pub budget: Budget,
    /// Save failing cases as they are
    #[arg(long)]
    pub no_reduce: bool,
    /// Stop once there is a finding
    #[arg(long)]
    pub stop_at_first: bool,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub setup: SetupArgs,
}

#[derive(Debug, Args)]
pub struct Check {
    /// Files, or folders to search for .ll files
    #[arg(required = true, value_name = "PATH")]
    pub paths: Vec<PathBuf>,
    /// Where reduced findings are saved [default: phidiff-out]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub setup: SetupArgs,
}

#[derive(Debug, Args)]
pub struct Reduce {
    pub file: PathBuf,
    /// Where to write the reduced case
    #[arg(short, long, alias = "out", value_name = "OUT")]
    pub output: PathBuf,
    /// FILE holds the generator's bytes, as an artefact of the `pipeline` libFuzzer target does
    #[arg(long)]
    pub bytes: bool,
    /// Stop after this long, and keep the best result
    #[arg(long, value_parser = duration)]
    pub time: Option<Duration>,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub setup: SetupArgs,
}

#[derive(Debug, Args)]
#[command(mut_arg("cases", |arg| arg.help("Fuzz this many cases [default: 5000, without --time]")))]
pub struct Gate {
    /// Files or folders of cases to replay first
    pub corpus: Vec<PathBuf>,
    /// The folder of known bugs, which do not fail the gate
    #[arg(long, value_name = "DIR")]
    pub baseline: Option<PathBuf>,
    /// Add the new findings to the baseline, and remove the fixed ones
    #[arg(long)]
    pub accept: bool,
    /// Also write the result as JUnit XML
    #[arg(long, value_name = "FILE")]
    pub junit: Option<PathBuf>,
    #[command(flatten)]
    pub budget: Budget,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub setup: SetupArgs,
}

#[derive(Debug, Args)]
pub struct Merge {
    /// The output folders of the campaigns
    #[arg(required = true, value_name = "DIR")]
    pub dirs: Vec<PathBuf>,
    /// The folder to join them in; campaigns already there take part
    #[arg(long, value_name = "DIR")]
    pub out: PathBuf,
    /// Also show what was executed
    #[arg(long)]
    pub stats: bool,
    #[command(flatten)]
    pub common: Common,
    #[command(flatten)]
    pub setup: SetupArgs,
}

#[derive(Debug, Args)]
pub struct Gen {
    #[command(flatten)]
    pub seed_args: SeedArgs,
    /// The case's number in the seed's campaign
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub case: u64,
    #[command(flatten)]
    pub setup: SetupArgs,
}

#[derive(Debug, Args)]
pub struct Compile {
    pub file: PathBuf,
    /// The optimisation level
    #[arg(short = 'O', default_value = "2", value_parser = ["m1", "2"])]
    pub level: String,
    /// Whether phis are lowered on split edges, after register allocation
    #[arg(long, default_value = "1", value_parser = ["0", "1"])]
    pub phi_edge_split: String,
    /// Optional passes to leave out
    #[arg(long, value_name = "PASS", value_delimiter = ',')]
    pub disable: Vec<String>,
    /// Show the code on standard error after these passes
    #[arg(long, value_name = "PASS", value_delimiter = ',', value_parser = one_of(PassSet::all()))]
    pub print_after: Vec<Pass>,
    /// Faults to put into the compiler; `phidiff bugs` lists them
    #[arg(long, value_name = "NAME[,NAME]", value_delimiter = ',', value_parser = one_of(FaultSet::all()), hide_possible_values = true)]
    pub plant: Vec<Fault>,
    #[arg(long, value_enum, default_value_t = Emit::Asm)]
    pub emit: Emit,
    /// Where to write the result [default: standard output]
    #[arg(short, long, value_name = "OUT")]
    pub output: Option<PathBuf>,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum Emit {
    /// Assembly with block labels
    Asm,
    /// An ELF object
    Obj,
}

#[derive(Debug, Args)]
pub struct Bugs {
    /// Measure how soon a campaign finds each fault
    #[arg(long)]
    pub score: bool,
    /// How many seeds to try for each fault
    #[arg(long, value_name = "N", default_value = "5", requires = "score")]
    pub seeds: NonZeroUsize,
    /// The first of those seeds
    #[arg(long, value_name = "N", default_value_t = 1, requires = "score")]
    pub seed: u64,
    /// Give a seed up after this many cases
    #[arg(long, value_name = "N", default_value_t = 5000, requires = "score")]
    pub cases: u64,
    /// What runs the machine code
    #[arg(long, default_value = "auto", requires = "score", value_parser = named::<ExecKind>())]
    pub exec: ExecKind,
    /// Only these faults
    #[arg(long, value_name = "NAME[,NAME]", value_delimiter = ',', value_parser = one_of(FaultSet::all()), hide_possible_values = true)]
    pub plant: Vec<Fault>,
    #[command(flatten)]
    pub common: Common,
}

fn one_of<T>(all: impl IntoIterator<Item = T>) -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = strum::ParseError> + Into<&'static str> + Clone + Send + Sync + 'static,
{
    let names = all.into_iter().map(|one| one.into());
    PossibleValuesParser::new(names).try_map(|name| name.parse::<T>())
}

fn named<T>() -> impl TypedValueParser<Value = T>
where
    T: FromStr<Err = strum::ParseError> + VariantNames + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(T::VARIANTS.iter().copied()).try_map(|name| name.parse::<T>())
}

fn feature(name: &str) -> Result<Feature, &'static str> {
    name.parse().map_err(|_| "no such feature; `phidiff features` lists them")
}

/// A bare number is seconds.
fn duration(text: &str) -> Result<Duration, humantime::DurationError> {
    text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text))
}
