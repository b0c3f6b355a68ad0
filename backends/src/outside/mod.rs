//! What compilers in another process share: batches, and isolating the program that breaks one.

mod complaint;
mod libraries;
pub mod process;
mod text;
mod troublemakers;

use phidiff_ir::{FeatureSet, Module, Target};
use phidiff_oracle::{BadObject, Code, is_library_function};

use self::complaint::Complaint;
pub use self::complaint::{is_deliberate, running_pass};
pub use self::libraries::with_libraries;
use self::process::Finished;
use self::text::File;
pub use self::text::Text;
use crate::{BackendError, CompileFailure, CompileFailureKind, Compiled, Program};

/// A compiler, in one configuration, that turns IR text into an ELF object.
pub trait Outside {
    fn target(&self) -> Target;

    /// The major version of LLVM whose text it reads.
    fn dialect(&self) -> u32;

    /// Runs it on a text of this size.
    fn run(&self, text: &str, size: Size) -> Result<Finished, BackendError>;

    /// Why a program that compiled, and has these functions, is still no test of this configuration.
    fn passed_over(&self, _messages: &str, _functions: &[String]) -> Option<String> {
        None
    }

    /// Whether a batch's failure is the named function's own, with no need to try that alone.
    fn is_conclusive(&self, finished: &Finished) -> bool {
        is_deliberate(finished)
    }

    /// Whether this program's code depends on that of others like it in the same text.
    fn mingles(&self, _module: &Module) -> bool {
        false
    }
}

#[derive(Clone, Copy, Default)]
pub struct Size {
    pub programs: usize,
    pub instructions: usize,
    /// The instructions of the largest program.
    pub largest: usize,
}

impl Size {
    pub fn of(modules: &[&Module]) -> Self {
        let sizes = modules.iter().map(|module| module.instruction_count());
        let largest = sizes.clone().max().unwrap_or(0);
        Self { programs: modules.len(), instructions: sizes.sum(), largest }
    }
}

/// Why a compiler with these features cannot take the module, if it cannot.
pub fn lacking(supported: FeatureSet, module: &Module) -> Option<String> {
    let feature = (module.features() - supported).iter().next()?;
    Some(format!("the compiler does not take {feature} ({})", feature.description()))
}

/// Compiles the programs for which `refuse` gives no reason not to.
pub fn compile(
    compiler: &impl Outside,
    programs: &[Program],
    refuse: impl Fn(&Module) -> Option<String>,
) -> Result<Vec<Compiled>, BackendError> {
    let results = programs.iter().map(|one| refuse(one.module).map(Compiled::Unsupported));
    let mut batch = Batch { compiler, programs, results: results.collect() };
    let open = batch.open();
    for group in open.chunk_by(|a, b| programs[*a].source == programs[*b].source) {
        let Some(text) = programs[group[0]].source else { continue };
        let Ok(parsed) = phidiff_ir::parse(text) else { continue };
        let has_text =
            |index: &usize| parsed.has_own_text(programs[*index].module, compiler.target());
        let group = group.iter().copied().filter(has_text).collect();
        batch.settle(group, Some(&File { text, parsed }))?;
    }
    batch.settle(batch.open(), None)?;
    Ok(batch.results.into_iter().map(|result| result.expect("all are settled")).collect())
}

/// Fails unless the compiler takes an empty module, and so can be blamed for failing on others.
pub fn ensure_works(compiler: &impl Outside) -> Result<(), BackendError> {
    let finished = compiler.run("", Size { programs: 1, ..Size::default() })?;
    if finished.succeeded() {
        return read_object(compiler, &finished).map(drop).map_err(unusable);
    }
    let said: Vec<_> = finished.messages.lines().take(4).collect();
    Err(BackendError(format!("the compiler fails even on an empty file: {}", said.join(" "))))
}

/// `None` for a target that is not run.
fn read_object(compiler: &impl Outside, finished: &Finished) -> Result<Option<Code>, BadObject> {
    let target = compiler.target();
    target.runs().then(|| Code::from_elf(&finished.output, target)).transpose()
}

fn unusable(error: BadObject) -> BackendError {
    BackendError(format!("the compiler's output: {error}"))
}

struct Batch<'a, C> {
    compiler: &'a C,
    programs: &'a [Program<'a>],
    results: Vec<Option<Compiled>>,
}

impl<'a, C: Outside> Batch<'a, C> {
    fn open(&self) -> Vec<usize> {
        (0..self.programs.len()).filter(|index| self.results[*index].is_none()).collect()
    }

    /// A compiler stops at the first function that it fails on, and loses the code of those before.
    /// Going on from there, and then compiling all that got through, takes two passes in all.
    ///
    /// If it cannot read the user's file, which may be of another version, the programs stay open.
    fn settle(&mut self, group: Vec<usize>, file: Option<&File>) -> Result<(), BackendError> {
        // What a batch shows of a program must show again when that is compiled alone.
        let mut has_mingler = false;
        let (loners, rest): (Vec<_>, _) = group.iter().partition(|index| {
            let module = self.programs[**index].module;
            let mingles = file.is_none() && self.compiler.mingles(module);
            troublemakers::includes(module) || mingles && std::mem::replace(&mut has_mingler, true)
        });
        let mut groups: Vec<_> =
            loners.into_iter().map(|index| vec![index]).chain([rest]).collect();
        let mut got_through = Vec::new();
        while let Some(group) = groups.pop().or_else(|| take_any(&mut got_through)) {
            let modules: Vec<_> = group.iter().map(|index| self.programs[*index].module).collect();
            if modules.is_empty() {
                continue;
            }
            let text = Text::new(&modules, file, self.compiler.dialect());
            let finished = self.compiler.run(&text.contents, Size::of(&modules))?;
            if finished.succeeded() {
                match read_object(self.compiler, &finished) {
                    Ok(whole) => self.accept(&text, &group, &finished, whole),
                    Err(BadObject::Unreadable(_)) if group.len() > 1 => {
                        groups.extend(halves(&group))
                    }
                    Err(BadObject::Unreadable(error)) => {
                        ensure_works(self.compiler)?;
                        self.results[group[0]] = Some(Compiled::Failed(CompileFailure {
                            kind: CompileFailureKind::Crash,
                            pass: None,
                            signature: "the compiler's output is no readable object".to_owned(),
                            output: error.to_string(),
                        }));
                    }
                    Err(error) => return Err(unusable(error)),
                }
                continue;
            }
            if file.is_some() && matches!(complaint::read(&finished), Complaint::Unreadable(_)) {
                continue;
            }
            let culprit = complaint::culprit(&finished.messages).and_then(|name| {
                (0..group.len()).find(|position| text.functions(*position).any(|it| it == name))
            });
            match culprit {
                _ if group.len() == 1 => self.reject(group[0], &finished),
                Some(position) => {
                    got_through.extend(&group[..position]);
                    groups.push(group[position + 1..].to_vec());
                    if self.compiler.is_conclusive(&finished) {
                        self.reject(group[position], &finished);
                    } else {
                        groups.push(vec![group[position]]);
                    }
                }
                None => groups.extend(halves(&group)),
            }
        }
        Ok(())
    }

    fn reject(&mut self, index: usize, finished: &Finished) {
        troublemakers::remember(self.programs[index].module);
        self.results[index] = Some(rejection(finished));
    }

    fn accept(&mut self, text: &Text, group: &[usize], finished: &Finished, whole: Option<Code>) {
        let target = self.compiler.target();
        for (position, index) in group.iter().enumerate() {
            let functions: Vec<_> = text.functions(position).collect();
            let excuse = self.compiler.passed_over(&finished.messages, &functions);
            self.results[*index] = Some(match (excuse, &whole) {
                (Some(reason), _) => Compiled::Unsupported(reason),
                (None, Some(whole)) => runnable(text.extract(position, whole), target),
                (None, None) => Compiled::Verified,
            });
        }
    }
}

/// No x86-32 library has the 128-bit routines, and versions of LLVM call them in different ways.
fn runnable(code: Code, target: Target) -> Compiled {
    let undefined = code.symbols.iter().filter(|symbol| symbol.place.is_none());
    let mut routines = undefined.map(|symbol| &symbol.name).filter(|name| name.starts_with("__"));
    let is_wide = |name: &&String| name.contains("ti") && is_library_function(name);
    match routines.find(is_wide).filter(|_| target == Target::X86_32) {
        Some(name) => Compiled::Unsupported(format!("it calls {name}, which x86-32 lacks")),
        None => Compiled::Code { code, complaint: None },
    }
}

fn halves(group: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    group.chunks(group.len().div_ceil(2)).map(Vec::from)
}

fn take_any(group: &mut Vec<usize>) -> Option<Vec<usize>> {
    Some(std::mem::take(group)).filter(|group| !group.is_empty())
}

fn rejection(finished: &Finished) -> Compiled {
    match complaint::read(finished) {
        Complaint::Failure(failure) => Compiled::Failed(failure),
        Complaint::Unsupported(reason) => Compiled::Unsupported(reason),
        Complaint::Unreadable(what) => {
            Compiled::Unsupported(format!("the compiler cannot read it: {what}"))
        }
    }
}

pub fn has_failed(compiled: &Compiled, kind: CompileFailureKind) -> bool {
    matches!(compiled, Compiled::Failed(failure) if failure.kind == kind)
}
