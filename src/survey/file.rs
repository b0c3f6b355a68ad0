//! Tests the functions of one file.

use std::sync::Arc;

use phidiff_ir::{Case, FuncId, Parsed, Problem as Fault, SecondaryMap, Target};
use phidiff_machine::EngineKind;
use phidiff_oracle::{Reference, harness_can_call, make_up_inputs, wrap_calls};
use rayon::prelude::*;

use super::{Compiler, Examined, FailingFunction, Role, Standing, Survey};
use crate::finding::Origin;
use crate::input::CaseFile;
use crate::problem::Problem;
use crate::selection::{Selected, Selection, select, select_stored};
use crate::session::{Rig, Session};
use crate::tester::{Failure, Outcome, Reach, Subject};

/// A function, and the places of its `call` lines in the header.
type Entry = (FuncId, Vec<usize>);

pub fn examine(session: &Session, file: CaseFile, role: Role) -> Result<Survey, Problem> {
    let selection = match role {
        Role::Subject => select(&session.settings, &file)?,
        Role::Baseline(origins) => select_stored(&session.settings, &file, origins)?,
    };
    let mut survey = Survey::default();
    match selection {
        Selection::Untested(why) => survey = untested(&file, &why),
        Selection::Tested(all) => {
            for selected in all {
                let part = examine_with(session, &file, selected, role);
                survey.append(part.unwrap_or_else(Survey::from));
            }
        }
    }
    Ok(survey)
}

fn examine_with(
    session: &Session,
    file: &CaseFile,
    Selected { setup, file_flags, notes }: Selected,
    role: Role,
) -> Result<Survey, Problem> {
    let mut rig = session.rig(setup).map_err(Problem::general)?;
    let mut survey = Survey::default();
    for flags in file_flags {
        if !session.settings.trust(rig.tester.backend(), &flags.value) {
            let message = format!(
                "'{}' are not all known code-generation options; if you trust them, pass them with --flags",
                flags.value
            );
            survey.problems.push(file.problem_at(&flags.span, message));
            rig.configs.retain(|config| *config != flags.value);
        }
    }
    if rig.configs.is_empty() {
        return Ok(survey);
    }
    let file =
        Arc::new(file.laid_out_for(rig.tester.target(), rig.tester.backend().llvm_version())?);
    let case = &file.parsed.case;
    let mut calls: SecondaryMap<FuncId, Vec<usize>> = SecondaryMap::new();
    case.calls.iter().enumerate().for_each(|(index, call)| calls[call.function].push(index));
    let only_called = matches!(role, Role::Baseline(_)) && !case.calls.is_empty();
    let entries = case.module.bodies().map(|(id, _)| (id, calls[id].clone()));
    let entries: Vec<Entry> =
        entries.filter(|(_, calls)| !only_called || !calls.is_empty()).collect();

    // A compiler outside is given the whole file, so it should get it only once.
    let backend = rig.tester.backend();
    let size = if backend.runs_in_process() { backend.batch_size() } else { entries.len().max(1) };
    let parts = entries.par_chunks(size).filter(|_| !session.is_stopping());
    let parts: Vec<_> =
        parts.map(|entries| test(&rig, &file, entries)).collect::<Result<_, _>>()?;
    survey.origins.push(Origin::of(&rig.tester));
    parts.into_iter().for_each(|part| survey.append(part));
    survey.append(skipped(&file));
    for function in &mut survey.functions {
        function.compiler = Some(Compiler::of(&rig));
        function.notes.splice(..0, notes.iter().cloned());
    }
    Ok(survey)
}

/// A file that no compiler is given.
fn untested(file: &CaseFile, why: &str) -> Survey {
    let Parsed { case, spans, skipped, .. } = &file.parsed;
    let read = case.module.bodies().map(|(id, _)| (&case.module.functions[id].name, &spans[id]));
    let functions = read.chain(skipped.iter().map(|function| (&function.name, &function.span)));
    let functions = functions.map(|(name, span)| {
        Examined::unsupported(file, name.clone(), file.line_of(span), why.to_owned())
    });
    Survey { functions: functions.collect(), ..Survey::default() }
}

/// What the parser left out.
fn skipped(file: &CaseFile) -> Survey {
    let mut survey = Survey::default();
    for function in &file.parsed.skipped {
        let diagnostic = &function.diagnostic;
        if diagnostic.problem == Fault::Unsupported {
            let (name, line) = (function.name.clone(), file.line_of(&function.span));
            survey.functions.push(Examined::unsupported(file, name, line, diagnostic.to_string()));
        }
    }
    survey.problems = file.invalid_parts();
    survey
}

/// The function's case, and what is wrong with its `call` lines.
fn prepare(
    file: &CaseFile,
    (function, calls): &Entry,
    target: Target,
) -> Result<(Case, Vec<Problem>), phidiff_oracle::Unsupported> {
    let whole = &file.parsed.case;
    let (mut case, mut problems) = (file.stated_case(calls), Vec::new());
    if calls.is_empty() {
        case = make_up_inputs(&whole.module, *function, target, whole.noise)?;
    } else if case.calls.iter().any(|call| call.expected.is_some()) {
        problems = file.contradictions(calls, &Reference::new(&case, target)?);
    }
    if target.runs() {
        wrap_calls(&mut case, |signature| harness_can_call(target, signature));
    }
    Ok((case, problems))
}

fn test(rig: &Rig, file: &Arc<CaseFile>, entries: &[Entry]) -> Result<Survey, Problem> {
    let target = rig.tester.target();
    let prepared: Vec<_> = entries.par_iter().map(|entry| prepare(file, entry, target)).collect();
    let references: Vec<_> = (prepared.iter())
        .map(|prepared| Reference::new(&prepared.as_ref().map_err(Clone::clone)?.0, target))
        .collect();
    let source = Some(file.text.as_str());
    let subjects: Vec<_> =
        references.iter().flatten().map(|reference| Subject { reference, source }).collect();
    let mut rows =
        rig.tester.test_all(&subjects, &rig.configs).map_err(Problem::general)?.into_iter();

    let mut survey = Survey::default();
    survey.problems.extend(prepared.iter().flatten().flat_map(|(_, problems)| problems.clone()));
    for ((function, calls), reference) in entries.iter().zip(&references) {
        let span = &file.parsed.spans[*function];
        let name = file.parsed.case.module.functions[*function].name.clone();
        let unsupported =
            |reason| Examined::unsupported(file, name.clone(), file.line_of(span), reason);
        let reference = match reference {
            Ok(reference) => reference,
            Err(reason) => {
                survey.functions.push(unsupported(reason.to_string()));
                continue;
            }
        };
        let outcomes = rows.next().expect("each subject has a row");
        if let Some(Reach::Error(error)) =
            outcomes.iter().map(|one| &one.reach).find(|reach| matches!(reach, Reach::Error(_)))
        {
            survey
                .problems
                .push(file.problem_at(span, format!("its code cannot be loaded: {error}")));
        }
        survey.record(&rig.configs, &outcomes);
        let failures = Failure::all(&rig.configs, &outcomes);
        let (status, reason) = standing(reference, &outcomes);
        let examined = Examined {
            status,
            reason,
            failed: !failures.is_empty(),
            exec: executors(&outcomes),
            erased: file.parsed.erased(&reference.case.module, target),
            ..unsupported(String::new())
        };
        if examined.failed {
            survey.failing.push(FailingFunction {
                index: survey.functions.len(),
                file: file.clone(),
                rig: rig.clone(),
                case: reference.case.clone(),
                has_stated_calls: !calls.is_empty(),
                failures,
            });
        }
        survey.functions.push(examined);
    }
    Ok(survey)
}

/// Those that ran the code.
fn executors(outcomes: &[Outcome]) -> Vec<EngineKind> {
    let mut executors = Vec::new();
    for exec in outcomes.iter().filter(|one| one.is_compared()).filter_map(|one| one.exec) {
        if !executors.contains(&exec) {
            executors.push(exec);
        }
    }
    executors
}

fn standing(reference: &Reference, outcomes: &[Outcome]) -> (Standing, Option<String>) {
    let obstacle = outcomes.iter().find_map(Outcome::obstacle).map(str::to_owned);
    let judged = outcomes.iter().filter(|outcome| outcome.is_verdict()).count();
    if judged == 0 && outcomes.iter().any(|outcome| outcome.reach == Reach::Inconclusive) {
        let why = reference.runs.iter().find_map(|run| run.as_ref().err());
        return (Standing::Inconclusive, why.map(|why| reference.explain(*why).to_string()));
    }
    if judged == 0 {
        return (Standing::Unsupported, obstacle);
    }
    let mut notes = Vec::new();
    if !reference.target.runs() {
        notes.push("compiled and verified, not run".to_owned());
    } else if outcomes.iter().all(|outcome| outcome.symptoms.is_empty())
        && !reference.conclusive().any(|(_, _, run)| run.outcome.observes_anything())
    {
        notes.push("nothing defined to observe, but it ran cleanly".to_owned());
    }
    notes.extend(
        obstacle.map(|why| format!("in {judged} of {} configurations ({why})", outcomes.len())),
    );
    (Standing::Compared, (!notes.is_empty()).then(|| notes.join("; ")))
}
