//! The command: parses its line, and hands each subcommand to its module.

mod args;
mod commands;

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use phidiff_backends::{Backend, BackendError, BackendOptions, BackendSpec};

use self::args::{Cli, Command, Common, SetupArgs};
use self::commands::Status;
use crate::console;
use crate::input::{self, InputError};
use crate::process::{Worker, WorkerArgs, address_limit, supervisor};
use crate::setup::session::{OpenTester, Session};
use crate::setup::settings::{Choice, Settings, SettingsFile};
use crate::tester::{Tester, probe};

/// Compilers recurse deeply, and expect the stack of a main thread at least.
const STACK_BYTES: usize = 16 << 20;

/// Runs the `phidiff` command line, with `open` making the back end that its options describe.
///
/// Call it first thing in `main`: the command starts its own program again for its workers.
pub fn main_with(
    open: impl Fn(&BackendSpec) -> Result<Box<dyn Backend>, BackendError> + Sync,
) -> ExitCode {
    let Cli { worker, command } = match Cli::try_parse() {
        Ok(cli) => cli,
        // An error quotes the arguments, among which a pattern may have put a stranger's file name.
        Err(error) if error.use_stderr() => {
            console::note(error.to_string().trim_end());
            return ExitCode::from(Status::Trouble as u8);
        }
        Err(help) => help.exit(),
    };
    let open = |spec: &BackendSpec| Ok(Tester::new(spec.clone(), open(spec)?));
    let status = dispatch(&command, worker, &open).unwrap_or_else(|error| {
        match error.downcast_ref::<InputError>() {
            Some(error) => error.show(),
            None => console::note(&format!("error: {error:#}")),
        }
        Status::Trouble
    });
    ExitCode::from(if worker.is_some() { Worker::exit_status(status as u8) } else { status as u8 })
}

fn dispatch(
    command: &Command,
    worker_args: Option<WorkerArgs>,
    open: OpenTester,
) -> Result<Status> {
    let supervised = |common, setup, work: &dyn Fn(&Session) -> Result<Status>| {
        let Some(worker_args) = worker_args else {
            let status = supervisor::supervise(input::save_stdin(case_paths(command))?)?;
            return Ok(Status::from_repr(status).unwrap_or(Status::Trouble));
        };
        let worker = Worker::enter(worker_args)?;
        let settings = settings(setup)?;
        start_threads(common, &settings.file)?;
        work(&Session::new(settings, &worker, open))
    };
    match command {
        Command::Fuzz(args) => {
            supervised(&args.common, &args.setup, &|session| commands::fuzz::run(session, args))
        }
        Command::Check(args) => {
            supervised(&args.common, &args.setup, &|session| commands::check::run(session, args))
        }
        Command::Reduce(args) => {
            supervised(&args.common, &args.setup, &|session| commands::reduce::run(session, args))
        }
        Command::Gate(args) => {
            supervised(&args.common, &args.setup, &|session| commands::gate::run(session, args))
        }
        Command::Merge(args) => {
            supervised(&args.common, &args.setup, &|session| commands::merge::run(session, args))
        }
        Command::Report { dir } => commands::write_report(dir),
        Command::Gen(args) => commands::generate(&settings(&args.setup)?, open, args),
        Command::Run { file, setup } => commands::interpret::run(&settings(setup)?, file),
        Command::Compile(args) => commands::compile::run(args),
        Command::Bugs(args) => {
            start_threads(&args.common, &SettingsFile::default())?;
            commands::bugs::run(args)
        }
        Command::Features => commands::list_features(),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut Cli::command(), "phidiff", &mut script);
            console::print_verbatim(script)?;
            Ok(Status::Clean)
        }
        Command::Probe => {
            let serve = || probe::serve(open);
            rayon::ThreadPoolBuilder::new()
                .num_threads(1)
                .stack_size(STACK_BYTES)
                .build()?
                .install(serve)?;
            Ok(Status::Clean)
        }
    }
}

/// The case files that a supervised command reads.
fn case_paths(command: &Command) -> &[PathBuf] {
    match command {
        Command::Check(args) => &args.paths,
        Command::Gate(args) => &args.corpus,
        Command::Reduce(args) if !args.bytes => std::slice::from_ref(&args.file),
        _ => &[],
    }
}

fn settings(setup: &SetupArgs) -> Result<Settings> {
    let SetupArgs { backend, target, llc, flags, exec, plant, config } = setup.clone();
    let options = BackendOptions { llc, plant, ..BackendOptions::default() };
    Ok(Settings {
        command_line: Choice { backend, target, flags, exec, options },
        file: SettingsFile::load(config.as_deref())?,
    })
}

fn start_threads(common: &Common, file: &SettingsFile) -> Result<()> {
    // To rayon, zero means one for each core.
    let mut jobs = common.jobs.or(file.jobs).map_or(0, usize::from);
    let wanted = if jobs == 0 { std::thread::available_parallelism()?.get() } else { jobs };
    if let Some(most) = address_limit::most_jobs().filter(|most| *most < wanted) {
        console::note(&format!("note: `ulimit -v` leaves room for {most} of {wanted} jobs"));
        jobs = most;
    }
    Ok(rayon::ThreadPoolBuilder::new().num_threads(jobs).stack_size(STACK_BYTES).build_global()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_grammar_is_consistent() {
        Cli::command().debug_assert();
    }
}
