//! Checks that a module is one that LLVM accepts and that the rest of phidiff can rely on.
//!
//! - Symbols have distinct names, and constants and initializers fit their types.
//! - Types lie within the limits of [`MAX_INT_BITS`](crate::MAX_INT_BITS) and
//!   [`MAX_VECTOR_BITS`](crate::MAX_VECTOR_BITS).
//! - A body has an entry block without predecessors, and the parameters of its signature.
//! - Each variable in use is defined once, and its definition dominates each reachable use. A phi
//!   uses its operand at the end of the predecessor.
//! - A phi has one entry for each predecessor and no other.
//! - Operands, results, flags, alignments and orderings suit their instruction.
//! - The cases of a switch are distinct.

mod instruction;
mod types;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashSet;

use crate::{
    BlockId, Body, Cfg, Dominators, Function, Module, Phi, Symbol, Terminator, Type, Value,
};

/// The first broken invariant of a module.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in `@{name}`: {message}{}", .line.as_ref().map_or(String::new(), |it| format!(": `{it}`")))]
pub struct VerifyError {
    /// The function or global at fault.
    pub name: String,
    pub position: Option<Position>,
    /// The instruction at `position`, if it can be printed.
    pub line: Option<String>,
    pub message: String,
}

/// An instruction of a body. `index` counts the block's phis, instructions and terminator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub block: BlockId,
    pub index: usize,
}

type Check<T = ()> = Result<T, String>;

/// Returns the formatted message as an error unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err(format!($($message)+));
        }
    };
}
use require;

/// # Errors
/// With the first invariant that is broken.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    let mut names = FxHashSet::default();
    module.symbols().try_for_each(|symbol| {
        let name = module.name(symbol);
        if name.is_empty() || !names.insert(name) {
            let message = "a symbol needs a name of its own".to_owned();
            return Err(VerifyError { name: name.into(), position: None, line: None, message });
        }
        verify_symbol(module, symbol)
    })
}

pub(crate) fn verify_symbol(module: &Module, symbol: Symbol) -> Result<(), VerifyError> {
    let error = |position, line, message| {
        let name = module.name(symbol).to_owned();
        VerifyError { name, position, line, message }
    };
    let whole = |message| error(None, None, message);
    let function = match symbol {
        Symbol::Global(id) => return types::global(module, &module.globals[id]).map_err(whole),
        Symbol::Function(id) => &module.functions[id],
    };
    types::signature(&function.signature).map_err(whole)?;
    check_promises(function).map_err(whole)?;
    let Some(body) = &function.body else { return Ok(()) };
    check_references(module, body).map_err(whole)?;
    let verifier = BodyVerifier::new(function, body).map_err(whole)?;
    body.blocks.keys().try_for_each(|block| verifier.block(block)).map_err(|(position, message)| {
        error(Some(position), Some(line_at(module, body, position)), message)
    })
}

fn check_promises(Function { signature, body, promises, .. }: &Function) -> Check {
    require!(body.is_some() || *promises == Default::default(), "an outside call keeps no promise");
    let Some(index) = promises.returned else { return Ok(()) };
    let types = signature.params.get(index).zip(signature.result.as_ref());
    require!(types.is_some_and(|(a, b)| a.ty == b.ty), "`returned` needs a result of its type");
    Ok(())
}

fn line_at(module: &Module, body: &Body, Position { block, index }: Position) -> String {
    let (lines, block) = (module.lines(body), &body.blocks[block]);
    match index.checked_sub(block.phis.len()).map(|index| block.insts.get(index)) {
        None => lines.phi(&block.phis[index]).to_string(),
        Some(Some(inst)) => lines.inst(inst).to_string(),
        Some(None) => lines.terminator(&block.terminator).to_string(),
    }
}

/// Checks every id and every operand on its own, so that the rest may index and print freely.
fn check_references(module: &Module, body: &Body) -> Check {
    require!(!body.blocks.is_empty(), "a body needs a block");
    let mut outcome = Ok(());
    let mut check = |value: Value| {
        if outcome.is_ok() {
            outcome = types::value(module, body, value);
        }
    };
    body.params.iter().copied().for_each(&mut check);
    for block in body.blocks.values() {
        block.for_each_operand(&mut check);
        block.phis.iter().for_each(|phi| check(phi.result));
        block.insts.iter().flat_map(|inst| inst.result).for_each(&mut check);
        let sources = block.phis.iter().flat_map(|phi| &phi.incoming).map(|(source, _)| *source);
        for other in sources.chain(block.terminator.targets()) {
            require!(body.blocks.is_valid(other), "there is no block {other}");
        }
    }
    outcome
}

#[derive(Clone, Copy)]
enum Definition {
    Parameter,
    At(Position),
}

struct BodyVerifier<'a> {
    function: &'a Function,
    body: &'a Body,
    cfg: Cfg,
    dominators: Dominators,
    definitions: SecondaryMap<Value, Option<Definition>>,
}

impl<'a> BodyVerifier<'a> {
    fn new(function: &'a Function, body: &'a Body) -> Check<Self> {
        let declared = function.signature.params.iter().map(|param| param.ty);
        require!(
            declared.eq(body.params.iter().map(|param| body.ty(*param))),
            "the parameters differ from the signature"
        );
        let params = body.params.iter().map(|param| (*param, Definition::Parameter));
        let results = body.blocks.iter().flat_map(|(block, contents)| {
            let phis = contents.phis.iter().map(|phi| Some(phi.result));
            let results = phis.chain(contents.insts.iter().map(|inst| inst.result)).enumerate();
            results.filter_map(move |(index, result)| {
                Some((result?, Definition::At(Position { block, index })))
            })
        });
        let mut definitions = SecondaryMap::with_capacity(body.values.len());
        for (value, definition) in params.chain(results) {
            require!(body.as_constant(value).is_none(), "{value} is a constant, yet is defined");
            require!(Option::is_none(&definitions[value]), "{value} is defined twice");
            definitions[value] = Some(definition);
        }
        let cfg = Cfg::new(body);
        require!(cfg.predecessors(body.entry()).is_empty(), "the entry block has a predecessor");
        Ok(Self { function, body, dominators: Dominators::new(&cfg), cfg, definitions })
    }

    fn block(&self, id: BlockId) -> Result<(), (Position, String)> {
        let block = &self.body.blocks[id];
        let mut positions = (0..).map(|index| Position { block: id, index });
        for (phi, at) in block.phis.iter().zip(&mut positions) {
            self.phi(phi, id).map_err(|message| (at, message))?;
        }
        for (inst, at) in block.insts.iter().zip(&mut positions) {
            let mut outcome = instruction::check(self.body, inst);
            inst.op.for_each_operand(|operand| {
                if outcome.is_ok() {
                    outcome = self.available(operand, at);
                }
            });
            outcome.map_err(|message| (at, message))?;
        }
        let at = Position { block: id, index: block.instruction_count() - 1 };
        self.terminator(&block.terminator, at).map_err(|message| (at, message))
    }

    fn available(&self, value: Value, at: Position) -> Check {
        let name = || format!("%{}", crate::LocalNames::new(self.body).value(value));
        match self.definitions[value] {
            None => {
                require!(self.body.as_constant(value).is_some(), "`{}` is never defined", name());
            }
            Some(Definition::Parameter) => {}
            Some(Definition::At(definition)) => {
                let dominates = if definition.block != at.block {
                    self.dominators.dominates(definition.block, at.block)
                } else {
                    definition.index < at.index || !self.cfg.is_reachable(at.block)
                };
                require!(dominates, "the definition of `{}` does not dominate this use", name());
            }
        }
        Ok(())
    }

    fn phi(&self, phi: &Phi, block: BlockId) -> Check {
        let mut sources: Vec<_> = phi.incoming.iter().map(|(source, _)| *source).collect();
        sources.sort_unstable();
        require!(!sources.is_empty(), "a phi needs an entry");
        require!(
            sources == self.cfg.predecessors(block),
            "a phi needs one entry for each predecessor of its block, and no other"
        );
        phi.incoming.iter().try_for_each(|&(block, value)| {
            types::same(self.body.ty(phi.result), self.body.ty(value))?;
            self.available(value, Position { block, index: usize::MAX })
        })
    }

    fn terminator(&self, terminator: &Terminator, at: Position) -> Check {
        terminator.operand().into_iter().try_for_each(|value| self.available(value, at))?;
        match terminator {
            Terminator::Return(value) => types::same_result(
                self.function.signature.result.as_ref().map(|result| result.ty),
                value.map(|value| self.body.ty(value)),
            ),
            Terminator::Branch { condition, .. } => types::same(Type::I1, self.body.ty(*condition)),
            Terminator::Switch { value, cases, .. } => {
                let ty = self.body.ty(*value);
                require!(ty.is_scalar() && ty.is_int(), "a switch needs an integer, not `{ty}`");
                let mut seen = FxHashSet::default();
                for (bits, _) in cases {
                    require!(types::fits(*bits, ty.element()), "{bits} does not fit `{ty}`");
                    require!(seen.insert(bits), "the switch has two cases for {bits}");
                }
                Ok(())
            }
            Terminator::Jump(_) | Terminator::Unreachable => Ok(()),
        }
    }
}
