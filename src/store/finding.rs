//! One bug as the user meets it: a reduced case, what goes wrong, and how often it was hit.

use std::path::{Path, PathBuf};

use phidiff_backends::BackendKind;
use phidiff_ir::{Case, Feature, Target};
use phidiff_machine::EngineKind;
use phidiff_oracle::Reference;
use serde::{Deserialize, Serialize};

use crate::console::one_line;
use crate::tester::{Failure, Kind, Matrix, Origin, Symptom, Tester};
use crate::triage::{Bug, Diagnosis};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub bug: Bug,
    pub origin: Origin,
    /// The case file. In a stored campaign it is relative to the campaign's folder.
    pub file: PathBuf,
    pub instructions: usize,
    /// The failing configurations. The case file names the first, which shows `symptom`.
    pub configs: Vec<String>,
    pub passing: Vec<String>,
    pub symptom: Symptom,
    /// The executor that showed the symptom, if code was run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exec: Option<EngineKind>,
    /// Whether the compiler crashes on the case in some runs only.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub intermittent: bool,
    /// Whether a case file may not name that configuration, so that the command line must.
    pub needs_flags: bool,
    /// Whether the file is the user's own, with a header that does not name this compiler.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub needs_origin: bool,
    /// The `--config` that it was found with.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub settings_file: Option<String>,
    /// The number of cases that showed the bug.
    pub hits: u64,
    /// The numbers of the first of those cases, so that a merge counts none twice.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hit_cases: Vec<u64>,
    /// Whether a gate met it in its corpus, and not in a generated case.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub in_corpus: bool,
    /// How many of the hits are functions of that corpus, and not generated cases.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub corpus_hits: u64,
    /// Whether its reduction was cut short.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub provisional: bool,
    pub first_case: u64,
    /// The campaign's running time when the bug was first seen.
    pub first_seconds: f64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

/// A finding as `--json` has it.
#[derive(Serialize)]
pub struct FindingJson<'a> {
    id: &'a str,
    kind: Kind,
    file: std::borrow::Cow<'a, str>,
    configs: &'a [String],
    passing_configs: &'a [String],
    blame: Option<&'a str>,
    instructions: usize,
    hits: u64,
    first_case: u64,
    provisional: bool,
    intermittent: bool,
    symptom: String,
    without: Option<Feature>,
    backend: BackendKind,
    compiler: &'a str,
    target: Target,
    exec: Option<EngineKind>,
    replay: String,
}

impl Finding {
    pub fn new(matrix: &Matrix, diagnosis: &Diagnosis, file: PathBuf, first_case: u64) -> Self {
        let (tester, shown) = (&matrix.tester, &diagnosis.failures[0]);
        // The passing code to compare with is that of the most similar configuration.
        let mut passing = diagnosis.passing.clone();
        let shared = |config: &String| {
            config.chars().zip(shown.config.chars()).take_while(|(a, b)| a == b).count()
        };
        passing.sort_by_key(|config| std::cmp::Reverse(shared(config)));
        Self {
            bug: diagnosis.bug.clone(),
            origin: Origin::of(tester),
            file,
            instructions: diagnosis.case.module.instruction_count(),
            configs: diagnosis.failures.iter().map(|failure| failure.config.clone()).collect(),
            passing: passing.into_iter().filter(|config| *config != shown.config).collect(),
            symptom: shown.symptom.clone(),
            exec: executor(tester, &diagnosis.case, shown),
            intermittent: diagnosis.passing.contains(&shown.config)
                || matches!(shown.symptom.kind(), Kind::Crash | Kind::Verifier)
                    && tester
                        .backend()
                        .is_intermittent((&diagnosis.case.module).into(), &shown.config),
            needs_flags: !tester.backend().is_harmless(&shown.config),
            needs_origin: false,
            settings_file: matrix.settings_file.as_ref().map(|path| path.display().to_string()),
            hits: 1,
            hit_cases: Vec::new(),
            in_corpus: false,
            corpus_hits: 0,
            provisional: diagnosis.provisional,
            first_case,
            first_seconds: 0.0,
        }
    }

    /// The same finding, with its file named from outside the folder `root`.
    pub fn under(&self, root: &Path) -> Self {
        Self { file: root.join(&self.file), ..self.clone() }
    }

    /// This bug and its files, met where and as often as `other` was.
    pub fn with_hits_of(self, other: &Self) -> Self {
        let Self { hits, hit_cases, in_corpus, corpus_hits, first_case, first_seconds, .. } =
            other.clone();
        Self { hits, hit_cases, in_corpus, corpus_hits, first_case, first_seconds, ..self }
    }

    pub fn generated_hits(&self) -> u64 {
        self.hits.saturating_sub(self.corpus_hits)
    }

    /// One line, such as "wrong code in address-modes".
    pub fn title(&self) -> String {
        let what = match self.bug.kind {
            Kind::WrongCode => "wrong code",
            Kind::Abi => "calling convention broken",
            Kind::Crash if self.intermittent => "intermittent compiler crash",
            Kind::Verifier if self.intermittent => "intermittent verifier error",
            Kind::Crash => "compiler crash",
            Kind::Hang => "compiler hang",
            Kind::Verifier => "verifier error",
        };
        match &self.bug.blame {
            Some(blame) => format!("{what} in {}", one_line(blame)),
            None => what.to_owned(),
        }
    }

    /// "llvm (LLVM 22.1.0), aarch64, unicorn".
    pub fn setup(&self) -> String {
        let Origin { backend, compiler, target, .. } = &self.origin;
        let exec = self.exec.map(|exec| format!(", {exec}")).unwrap_or_default();
        one_line(&format!("{backend} ({compiler}), {target}{exec}"))
    }

    pub fn symptom_line(&self) -> String {
        one_line(&self.symptom.to_string())
    }

    /// The shell command that shows the finding again, with its case at `file`.
    pub fn replay_with(&self, file: &Path) -> String {
        let mut words = vec!["phidiff".to_owned(), "check".to_owned()];
        words.extend(self.settings_file.iter().flat_map(|path| ["--config".into(), path.clone()]));
        if self.needs_origin {
            let Origin { backend, target, .. } = self.origin;
            words.extend([format!("--backend={backend}"), format!("--target={target}")]);
        }
        words.extend(self.origin.options.iter().cloned());
        words.extend(self.needs_flags.then(|| format!("--flags={}", self.configs[0])));
        let file = file.to_string_lossy();
        words.push(if file.starts_with('-') { format!("./{file}") } else { file.into_owned() });
        let quoted = shlex::Quoter::new().allow_nul(true).join(words.iter().map(String::as_str));
        one_line(&quoted.expect("only NUL can fail, and it is allowed"))
    }

    pub fn replay(&self) -> String {
        self.replay_with(&self.file)
    }

    pub fn json(&self) -> FindingJson<'_> {
        FindingJson {
            id: &self.bug.id,
            kind: self.bug.kind,
            file: self.file.to_string_lossy(),
            configs: &self.configs,
            passing_configs: &self.passing,
            blame: self.bug.blame.as_deref(),
            instructions: self.instructions,
            hits: self.hits,
            first_case: self.first_case,
            provisional: self.provisional,
            intermittent: self.intermittent,
            symptom: self.symptom_line(),
            without: self.bug.without,
            backend: self.origin.backend,
            compiler: &self.origin.compiler,
            target: self.origin.target,
            exec: self.exec,
            replay: self.replay(),
        }
    }
}

/// The executor is chosen by the code, so a reduced case may have another than its original.
fn executor(tester: &Tester, case: &Case, failure: &Failure) -> Option<EngineKind> {
    let Symptom::Machine(_) = failure.symptom else { return None };
    let reference = Reference::new(case, tester.target()).ok()?;
    tester.test(&[(&reference).into()], &failure.config).ok()?.pop()?.exec
}
