//! Chooses the compilers that a user's file is tested with.
//!
//! The command line wins over the file's header, the header over its `RUN` lines, those over its
//! `target triple`, and that over `phidiff.toml`. A file is tested once for each target that it
//! asks for. Whatever it asks for and does not get becomes a note on its functions' lines.

use phidiff_backends::BackendKind;
use phidiff_ir::{Header, RunLine, Spanned, Target, Triple};

use crate::input::{CaseFile, InputError};
use crate::setup::processor::{self, Processor};
use crate::setup::settings::{Choice, Settings, Setup};
use crate::tester::Origin;

/// One back end and target for a file.
pub struct Selected {
    pub setup: Setup,
    /// The configurations of `setup` that come from the file, and so from a stranger.
    pub file_flags: Vec<Spanned<String>>,
    /// The one for the configurations that name none.
    pub processor: Option<Processor>,
    pub notes: Vec<String>,
}

pub enum Selection {
    Tested(Vec<Selected>),
    /// The file asks only for what cannot be tested, as this says.
    Untested(String),
}

/// A `RUN` line, or the `target triple` of a file without any.
struct TargetRequest<'a> {
    triple: Option<&'a str>,
    run: Option<&'a RunLine>,
}

/// Why a request is not followed.
#[derive(PartialEq)]
enum Refusal<'a> {
    ExpectsFailure,
    Untestable(&'a str),
    /// The user has chosen another target, or a back end without this one.
    Overruled(&'a str),
}

pub fn select(settings: &Settings, file: &CaseFile) -> Result<Selection, InputError> {
    let header = &file.parsed.header;
    let stated = Choice::of_header(file)?;
    let kind = settings.named_backend(&stated).unwrap_or_else(|| implied(settings, header));
    let stated =
        stated.for_backend(kind).map_err(|error| InputError::in_file(&file.path, error))?;
    let plain = settings.setup(kind, &stated).map_err(InputError::general)?;
    let named = settings.named_target(kind, &stated).map_err(InputError::general)?;

    let mut groups: Vec<(Target, Vec<TargetRequest>)> = Vec::new();
    let mut refused: Vec<(Refusal, Vec<TargetRequest>)> = Vec::new();
    for request in requests(header) {
        match request.target(kind, named) {
            Ok(target) => add(&mut groups, target.unwrap_or(plain.spec.chosen_target()), request),
            Err(refusal) => add(&mut refused, refusal, request),
        }
    }
    let unused: Vec<_> = refused.iter().map(|(why, all)| why.explain(file, all)).collect();
    if groups.is_empty() {
        let is_overruled = |(why, _): &(Refusal, _)| matches!(why, Refusal::Overruled(_));
        if named.is_none() && !refused.iter().any(is_overruled) {
            return Ok(Selection::Untested(unused.join("; ")));
        }
        groups.push((plain.spec.chosen_target(), Vec::new()));
    }

    let takes_run_flags = kind.profile().takes_run_lines
        && settings.command_line.flags.is_empty()
        && (stated.flags.is_empty() || !stated.is_for(kind));
    let selected = groups.into_iter().map(|(target, requests)| {
        let mut selected = Selected::of(plain.clone(), target, header, &stated, settings);
        selected.follow(&requests, takes_run_flags);
        selected.notes.extend(unused.iter().cloned());
        selected
    });
    Ok(Selection::Tested(selected.collect()))
}

/// The setups for a stored case, which fails only where it was found, whatever else is chosen.
/// There are none if it is about another compiler than those of `origins`.
pub fn select_stored(
    settings: &Settings,
    file: &CaseFile,
    origins: &[Origin],
) -> Result<Selection, InputError> {
    let stated = Choice::of_header(file)?;
    let header = &file.parsed.header;
    let backend = stated.backend.or(settings.named_backend(&stated));
    let backend = backend.unwrap_or_else(|| implied(settings, header));
    let mut found: Vec<Selected> = Vec::new();
    for origin in origins.iter().filter(|origin| origin.backend == backend) {
        let target = Some(origin.target);
        let fits = |request: &TargetRequest| request.target(backend, target).is_ok();
        let is_about = match stated.target() {
            Some(own) => own == origin.target,
            // A case that names no target is replayed once.
            None if requests(header).iter().all(|it| it.triple.is_none()) => found.is_empty(),
            None => header.runs.is_empty() && found.is_empty() || requests(header).iter().any(fits),
        };
        if !is_about || found.iter().any(|one| one.setup.spec.chosen_target() == origin.target) {
            continue;
        }
        let mut command_line = Choice {
            backend: Some(backend),
            target: target.map(Into::into),
            ..settings.command_line.clone()
        };
        if !header.flags.is_empty() || backend.profile().takes_run_lines && !header.runs.is_empty()
        {
            command_line.flags.clear();
        }
        let settings = Settings { command_line, file: settings.file.clone() };
        if let Selection::Tested(selected) = select(&settings, file)? {
            found.extend(selected);
        }
    }
    Ok(Selection::Tested(found))
}

/// The back end where nothing names one: the default, unless the file needs more and the user has
/// not set the default up.
fn implied(settings: &Settings, header: &Header) -> BackendKind {
    let triple = header.triple.as_ref().and_then(|triple| triple.parse::<Triple>().ok());
    let own = header.target.as_ref().map(|it| it.value).or(triple.map(|it| it.target));
    let lacks_target = settings.command_line.target.is_none()
        && own.is_some_and(|target| !BackendKind::DEFAULT.has_target(target));
    if (lacks_target || !header.runs.is_empty()) && !settings.has_options_of(BackendKind::DEFAULT) {
        BackendKind::FOR_RUN_LINES
    } else {
        BackendKind::DEFAULT
    }
}

fn requests(header: &Header) -> Vec<TargetRequest<'_>> {
    if header.runs.is_empty() {
        return vec![TargetRequest { triple: header.triple.as_deref(), run: None }];
    }
    header
        .runs
        .iter()
        .map(|run| TargetRequest { triple: run.triple.as_deref(), run: Some(run) })
        .collect()
}

fn add<K: PartialEq, V>(groups: &mut Vec<(K, Vec<V>)>, key: K, value: V) {
    match groups.iter_mut().find(|(own, _)| *own == key) {
        Some((_, values)) => values.push(value),
        None => groups.push((key, vec![value])),
    }
}

impl<'a> TargetRequest<'a> {
    /// `None` if it leaves the target open.
    fn target(
        &self,
        kind: BackendKind,
        named: Option<Target>,
    ) -> Result<Option<Target>, Refusal<'a>> {
        if self.run.is_some_and(|run| run.expects_failure) {
            return Err(Refusal::ExpectsFailure);
        }
        let Some(triple) = self.triple else { return Ok(None) };
        let Triple { target, .. } = triple.parse().map_err(|_| Refusal::Untestable(triple))?;
        let is_open = named.map_or(kind.has_target(target), |named| named == target);
        if is_open { Ok(Some(target)) } else { Err(Refusal::Overruled(triple)) }
    }
}

impl Refusal<'_> {
    fn explain(&self, file: &CaseFile, requests: &[TargetRequest]) -> String {
        let runs = requests.iter().filter_map(|request| request.run);
        let mut lines: Vec<_> = runs.map(|run| file.line_of(&run.span).to_string()).collect();
        lines.dedup();
        let why = match self {
            Self::ExpectsFailure => "for llc to fail".to_owned(),
            Self::Untestable(triple) => format!("for `{triple}`, which phidiff cannot test"),
            Self::Overruled(triple) => format!("for `{triple}`"),
        };
        match &lines[..] {
            [] => format!("the file was written {why}"),
            [line] => format!("RUN line {line} is left out: it is {why}"),
            _ => format!("RUN lines {} are left out: they are {why}", lines.join(", ")),
        }
    }
}

impl Selected {
    /// The setup without the file's `RUN` lines. `stated` is the choice that `header` makes.
    fn of(
        mut setup: Setup,
        target: Target,
        header: &Header,
        stated: &Choice,
        settings: &Settings,
    ) -> Self {
        setup.spec.target = Some(target);
        let kind = setup.spec.kind();
        let lines = header.flags.iter().zip(&stated.flags);
        let lines = lines.map(|(line, flags)| Spanned { value: flags.clone(), ..line.clone() });
        let file_flags: Vec<_> = lines.filter(|line| setup.flags.contains(&line.value)).collect();
        let overruled = [
            ("backend", stated.backend.is_some_and(|own| own != kind)),
            ("target", stated.target().is_some_and(|own| own != target)),
            ("flags", file_flags.len() < header.flags.len()),
        ];
        let keys: Vec<_> = overruled.iter().filter(|it| it.1).map(|it| it.0).collect();
        let mut notes = Vec::new();
        if !keys.is_empty() {
            notes.push(format!("overruled in the header: {}", keys.join(", ")));
        }
        notes.extend(settings.foreign_option(setup.spec.kind()));
        let processor = settings.processor(&setup.spec, stated);
        Self { setup, file_flags, processor, notes }
    }

    fn follow(&mut self, requests: &[TargetRequest], takes_run_flags: bool) {
        for triple in requests.iter().filter_map(|request| request.triple) {
            if let Ok(Triple { target, has_other_system: true }) = triple.parse() {
                self.note(format!("`{triple}` is tested as {}", target.system()));
            }
        }
        let runs: Vec<_> = requests.iter().filter_map(|request| request.run).collect();
        if runs.iter().any(|run| !run.reads_file) {
            self.note("the file is compiled as it is, not as a RUN line changes it".to_owned());
        }
        if takes_run_flags && !runs.is_empty() {
            self.setup.flags.clear();
        }
        // This is what `llc` does when it is told nothing.
        let flags_of =
            |run: &RunLine| if run.flags.is_empty() { "-O2" } else { &run.flags }.to_owned();
        let is_as_written = |flags: &String| runs.iter().any(|run| flags_of(run) == *flags);
        let repeats_runs =
            !self.setup.flags.is_empty() && self.setup.flags.iter().all(is_as_written);
        let own = if takes_run_flags && !runs.is_empty() || repeats_runs {
            Some(processor::COMPILERS_OWN)
        } else {
            requests.iter().find_map(|request| processor::named_by(request.triple?))
        };
        self.processor = self.processor.or(own);
        for run in runs {
            let flags = flags_of(run);
            if self.setup.flags.contains(&flags) {
                continue;
            } else if takes_run_flags {
                self.setup.flags.push(flags.clone());
                self.file_flags.push(Spanned { value: flags, span: run.span.clone() });
            } else {
                self.note("the flags of RUN lines are overruled".to_owned());
            }
        }
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}
