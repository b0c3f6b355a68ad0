//! The known bugs that a team keeps in its repository.
//!
//! A baseline is a folder of case files. Beside each that `--accept` wrote stands a JSON file with
//! its finding; any other is diagnosed each time that it is used.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use crate::check::{CheckResults, FailingFunction, FileKind, FindingSet, FunctionStatus};
use crate::input::InputError;
use crate::setup::session::Session;
use crate::store::{self, Finding, finding_files};
use crate::tester::Origin;

/// A baseline, after its cases were replayed.
#[derive(Default)]
pub struct Replayed {
    /// The bugs whose cases still show them. Only these excuse anything, so that the record of a
    /// fixed bug cannot hide a new one in the same place.
    pub known: FindingSet,
    pub fixed: Vec<Fixed>,
    /// Failures of accepted cases, which a new bug may have its share in.
    pub failing: Vec<FailingFunction>,
    pub errors: Vec<InputError>,
    pub unfinished: Vec<Unfinished>,
}

/// A bug that was accepted before its reduction ended. When accepting it excuses nothing, so that
/// it is found again and the reduction goes on.
pub struct Unfinished {
    pub finding: Finding,
    pub failing: Vec<FailingFunction>,
}

impl Unfinished {
    /// Only crashes and verifier errors are accepted unreduced, and reduction keeps their ids.
    pub fn is_replaced_by(&self, new: &Finding) -> bool {
        self.finding.bug.id == new.bug.id && self.finding.origin.is_like(&new.origin)
    }
}

/// A known bug that its case no longer shows.
#[derive(serde::Serialize)]
pub struct Fixed {
    pub id: String,
    #[serde(serialize_with = "crate::input::serialize_path")]
    pub file: PathBuf,
}

/// Replays those of the baseline's cases that are about one of `origins`.
pub fn replay(
    session: &Session,
    root: &Path,
    origins: &[Origin],
    accepts: bool,
) -> Result<Replayed> {
    if root.is_dir() {
        store::check_format(root)?;
    }
    if !root.exists() || !holds_cases(root) {
        return Ok(Replayed::default());
    }
    let results = CheckResults::of_files(session, &[root.to_owned()], FileKind::Baseline(origins))?;
    let mut replayed = Replayed { errors: results.errors, ..Replayed::default() };
    let mut failing = results.failing.into_iter().peekable();
    let mut unrecorded = Vec::new();
    for functions in results.functions.chunk_by(|a, b| a.file == b.file) {
        let file = &functions[0].file;
        let own: Vec<_> =
            std::iter::from_fn(|| failing.next_if(|one| one.file.path == *file)).collect();
        let shows = |finding: &Finding| {
            own.iter().flat_map(|one| &one.failures).any(|it| it.symptom.is_like(&finding.symptom))
        };
        match (own.first(), read_finding(file)?) {
            // The case's own header may not say that it is about another compiler.
            (_, Some(finding)) if !origins.iter().any(|it| it.is_like(&finding.origin)) => {}
            (Some(_), Some(finding)) if !shows(&finding) => {
                replayed.fixed.push(Fixed { id: finding.bug.id, file: file.clone() });
                replayed.failing.extend(own);
            }
            (Some(first), Some(finding)) if finding.bug.is_harmless(&first.matrix.tester) => {
                let origin = Origin::of(&first.matrix.tester);
                let finding = Finding { origin, file: file.clone(), hits: 0, ..finding };
                if accepts && finding.provisional {
                    replayed.unfinished.push(Unfinished { finding, failing: own });
                } else {
                    replayed.known.findings.push(finding);
                    replayed.failing.extend(own);
                }
            }
            (Some(_), _) => unrecorded.extend(own),
            (None, _) if functions.iter().all(|one| one.status != FunctionStatus::Compared) => {
                let reason = functions[0].reason.as_deref().unwrap_or_default();
                replayed
                    .errors
                    .push(InputError::in_file(file, format!("cannot be replayed: {reason}")));
            }
            (None, finding) => {
                let stem = || file.file_stem().unwrap_or_default().to_string_lossy().into_owned();
                let id = finding.map_or_else(stem, |finding| finding.bug.id);
                replayed.fixed.push(Fixed { id, file: file.clone() });
            }
        }
    }
    replayed.known.explain(session, &unrecorded, None)?;
    Ok(replayed)
}

fn holds_cases(root: &Path) -> bool {
    !crate::input::case_paths(&[root.to_owned()]).0.is_empty()
}

fn read_finding(case_file: &Path) -> Result<Option<Finding>> {
    let path = case_file.with_extension("json");
    let read = || -> Result<Finding> {
        let finding: Finding = serde_json::from_slice(&fs::read(&path)?)?;
        anyhow::ensure!(!finding.configs.is_empty(), "it names no configuration");
        Ok(finding)
    };
    path.exists().then(read).transpose().with_context(|| format!("cannot read {}", path.display()))
}

/// Adds the new findings, each in place of its unfinished one if there is one, and removes the fixed
/// ones that an earlier `--accept` added.
pub fn accept(
    root: &Path,
    new: &[Finding],
    unfinished: &[Unfinished],
    fixed: &[Fixed],
) -> Result<()> {
    store::mark_format(root)?;
    for finding in new {
        let stem =
            format!("{}-{}-{}", finding.origin.backend, finding.origin.target, finding.bug.id);
        let mut names = store::numbered(&stem).map(|stem| PathBuf::from(stem + ".ll"));
        let earlier = unfinished.iter().find(|it| it.is_replaced_by(finding)).map(|it| &it.finding);
        let name = match earlier {
            Some(it) if finding.provisional && it.instructions <= finding.instructions => continue,
            Some(it) => it.file.strip_prefix(root)?.to_owned(),
            None => names.find(|name| !root.join(name).exists()).expect("endless"),
        };
        let text = fs::read_to_string(&finding.file)
            .with_context(|| format!("cannot read {}", finding.file.display()))?;
        let replay = |file: &Path| finding.replay_with(file);
        let text = text.replace(&replay(Path::new(finding_files::CASE_FILE)), &replay(&name));
        let path = root.join(&name);
        // What differs from run to run stays out of the repository.
        let mut stored = Finding { file: name, hits: 0, first_seconds: 0.0, ..finding.clone() };
        (stored.hit_cases, stored.corpus_hits) = (Vec::new(), 0);
        let json = serde_json::to_string_pretty(&stored)? + "\n";
        store::write_whole(&path.with_extension("json"), json.as_bytes())?;
        store::write_whole(&path, text.as_bytes())?;
    }
    // These go last, since a fixed bug's case may be the one that shows a new bug.
    for Fixed { file, .. } in fixed {
        if fs::remove_file(file.with_extension("json")).is_ok() {
            fs::remove_file(file).with_context(|| format!("cannot remove {}", file.display()))?;
        }
    }
    Ok(())
}
