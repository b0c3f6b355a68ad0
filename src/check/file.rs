//! Tests the functions of one file.

use std::sync::Arc;

use phidiff_ir::{Case, FuncId, Parsed, Problem, SecondaryMap, Target};
use phidiff_machine::EngineKind;
use phidiff_oracle::{Reference, harness_can_call, make_up_inputs, wrap_calls};
use rayon::prelude::*;

use super::{CheckResults, Compiler, FailingFunction, FileKind, FunctionResult, FunctionStatus};
use crate::input::{CaseFile, InputError};
use crate::setup::processor;
use crate::setup::selection::{Selected, Selection, select, select_stored};
use crate::setup::session::Session;
use crate::tester::{Failure, Matrix, Origin, Outcome, Subject, TestStatus};

/// A function, and the places of its `call` lines in the header.
type FunctionCalls = (FuncId, Vec<usize>);

pub fn check_file(
    session: &Session,
    file: CaseFile,
    kind: FileKind,
) -> Result<CheckResults, InputError> {
    let selection = match kind {
        FileKind::Ordinary => select(&session.settings, &file)?,
        FileKind::Baseline(origins) => select_stored(&session.settings, &file, origins)?,
    };
    let mut results = CheckResults::default();
    match selection {
        Selection::Untested(why) => results = untested(&file, &why),
        Selection::Tested(all) => {
            for selected in all {
                let part = check_with(session, &file, selected, kind);
                results.append(part.unwrap_or_else(CheckResults::from));
            }
        }
    }
    Ok(results)
}

fn check_with(
    session: &Session,
    file: &CaseFile,
    Selected { setup, file_flags, processor, notes }: Selected,
    kind: FileKind,
) -> Result<CheckResults, InputError> {
    let mut matrix = session.matrix(setup).map_err(InputError::general)?;
    matrix.tester = matrix.tester.thorough(true);
    let mut results = CheckResults::default();
    for flags in file_flags {
        if !session.settings.trust(matrix.tester.backend(), &flags.value) {
            let message = format!(
                "'{}' are not all known code-generation options; if you trust them, pass them with --flags",
                flags.value
            );
            results.errors.push(file.error_at(&flags.span, message));
            matrix.configs.retain(|config| *config != flags.value);
        }
    }
    let matrix = processor::apply(processor, matrix);
    if matrix.configs.is_empty() {
        return Ok(results);
    }
    let file = Arc::new(
        file.laid_out_for(matrix.tester.target(), matrix.tester.backend().llvm_version())?,
    );
    let case = &file.parsed.case;
    let mut calls: SecondaryMap<FuncId, Vec<usize>> = SecondaryMap::new();
    case.calls.iter().enumerate().for_each(|(index, call)| calls[call.function].push(index));
    let only_called = matches!(kind, FileKind::Baseline(_)) && !case.calls.is_empty();
    let entries = case.module.bodies().map(|(id, _)| (id, calls[id].clone()));
    let entries: Vec<FunctionCalls> =
        entries.filter(|(_, calls)| !only_called || !calls.is_empty()).collect();

    // An external compiler is given the whole file, so it should get it only once.
    let backend = matrix.tester.backend();
    let size = if backend.runs_in_process() { backend.batch_size() } else { entries.len().max(1) };
    let parts = entries.par_chunks(size).filter(|_| !session.worker.is_stopping());
    let parts: Vec<_> =
        parts.map(|entries| test(&matrix, &file, entries)).collect::<Result<_, _>>()?;
    results.origins.push(Origin::of(&matrix.tester));
    parts.into_iter().for_each(|part| results.append(part));
    results.append(skipped(&file));
    for function in &mut results.functions {
        function.compiler = Some(Compiler::of(&matrix));
        function.notes.splice(..0, notes.iter().cloned());
    }
    Ok(results)
}

/// A file that no compiler is given.
fn untested(file: &CaseFile, why: &str) -> CheckResults {
    let Parsed { case, spans, skipped, .. } = &file.parsed;
    let read = case.module.bodies().map(|(id, _)| (&case.module.functions[id].name, &spans[id]));
    let functions = read.chain(skipped.iter().map(|function| (&function.name, &function.span)));
    let functions = functions.map(|(name, span)| {
        FunctionResult::unsupported(file, name.clone(), file.line_of(span), why.to_owned())
    });
    CheckResults { functions: functions.collect(), ..CheckResults::default() }
}

/// What the parser left out.
fn skipped(file: &CaseFile) -> CheckResults {
    let mut results = CheckResults::default();
    for function in &file.parsed.skipped {
        let diagnostic = &function.diagnostic;
        if diagnostic.problem == Problem::Unsupported {
            let (name, line) = (function.name.clone(), file.line_of(&function.span));
            results.functions.push(FunctionResult::unsupported(
                file,
                name,
                line,
                diagnostic.to_string(),
            ));
        }
    }
    results.errors = file.invalid_parts();
    results
}

/// The function's case, and what is wrong with its `call` lines.
fn prepare(
    file: &CaseFile,
    (function, calls): &FunctionCalls,
    target: Target,
) -> Result<(Case, Vec<InputError>), phidiff_oracle::Unsupported> {
    let whole = &file.parsed.case;
    let (mut case, mut errors) = (file.stated_case(calls), Vec::new());
    if calls.is_empty() {
        case = make_up_inputs(&whole.module, *function, target, whole.noise)?;
    } else if case.calls.iter().any(|call| call.expected.is_some()) {
        errors = file.contradictions(calls, &Reference::new(&case, target)?);
    }
    if target.runs() {
        wrap_calls(&mut case, |signature| harness_can_call(target, signature));
    }
    Ok((case, errors))
}

fn test(
    matrix: &Matrix,
    file: &Arc<CaseFile>,
    entries: &[FunctionCalls],
) -> Result<CheckResults, InputError> {
    let target = matrix.tester.target();
    let prepared: Vec<_> = entries.par_iter().map(|entry| prepare(file, entry, target)).collect();
    let references: Vec<_> = (prepared.iter())
        .map(|prepared| Reference::new(&prepared.as_ref().map_err(Clone::clone)?.0, target))
        .collect();
    let source = Some(file.text.as_str());
    let subjects: Vec<_> =
        references.iter().flatten().map(|reference| Subject { reference, source }).collect();
    let mut rows = matrix
        .tester
        .test_all(&subjects, &matrix.configs)
        .map_err(InputError::general)?
        .into_iter();

    let mut results = CheckResults::default();
    results.errors.extend(prepared.iter().flatten().flat_map(|(_, errors)| errors.clone()));
    for ((function, calls), reference) in entries.iter().zip(&references) {
        let span = &file.parsed.spans[*function];
        let name = file.parsed.case.module.functions[*function].name.clone();
        let unsupported =
            |reason| FunctionResult::unsupported(file, name.clone(), file.line_of(span), reason);
        let reference = match reference {
            Ok(reference) => reference,
            Err(reason) => {
                results.functions.push(unsupported(reason.to_string()));
                continue;
            }
        };
        let outcomes = rows.next().expect("each subject has a row");
        if let Some(TestStatus::Error(error)) = outcomes
            .iter()
            .map(|one| &one.status)
            .find(|status| matches!(status, TestStatus::Error(_)))
        {
            results.errors.push(file.error_at(span, format!("its code cannot be loaded: {error}")));
        }
        results.record(&matrix.configs, &outcomes);
        let failures = Failure::all(&matrix.configs, &outcomes);
        let (status, reason) = function_status(reference, &outcomes);
        let result = FunctionResult {
            status,
            reason,
            failed: !failures.is_empty(),
            exec: executors(&outcomes),
            added_features: (matrix.configs.iter()).find_map(|config| {
                matrix.tester.spec().added_features(&reference.case.module, config)
            }),
            erased: file.parsed.erased(&reference.case.module, target),
            ..unsupported(String::new())
        };
        if result.failed {
            results.failing.push(FailingFunction {
                index: results.functions.len(),
                file: file.clone(),
                matrix: matrix.clone(),
                case: reference.case.clone(),
                has_stated_calls: !calls.is_empty(),
                failures,
            });
        }
        results.functions.push(result);
    }
    Ok(results)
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

fn function_status(
    reference: &Reference,
    outcomes: &[Outcome],
) -> (FunctionStatus, Option<String>) {
    let obstacle = outcomes.iter().find_map(Outcome::obstacle).map(str::to_owned);
    let judged = outcomes.iter().filter(|outcome| outcome.is_verdict()).count();
    if judged == 0 && outcomes.iter().any(|outcome| outcome.status == TestStatus::Inconclusive) {
        let why = reference.runs.iter().find_map(|run| run.as_ref().err());
        return (FunctionStatus::Inconclusive, why.map(|why| reference.explain(*why).to_string()));
    }
    if judged == 0 {
        return (FunctionStatus::Unsupported, obstacle);
    }
    let mut notes = Vec::new();
    if !reference.target.runs() {
        notes.push("compiled and verified, not run".to_owned());
    } else if outcomes.iter().all(|outcome| outcome.symptoms.is_empty())
        && !reference.conclusive().any(|(_, _, run)| run.observation.observes_anything())
    {
        notes.push("nothing defined to observe, but it ran cleanly".to_owned());
    }
    notes.extend(
        obstacle.map(|why| format!("in {judged} of {} configurations ({why})", outcomes.len())),
    );
    (FunctionStatus::Compared, (!notes.is_empty()).then(|| notes.join("; ")))
}
