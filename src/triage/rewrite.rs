//! Takes constructs out of a case while one of its calls keeps computing the same values.
//!
//! The values that a removed construct gave are recorded, and replayed from a *tape*, a global with
//! a cursor. Its operands go to a *sink*, so that a wrong value from elsewhere is still observed. A
//! switch becomes a chain of compares, a global's address an argument, and the called function's
//! result goes to a sink too. If the failure then goes away, the construct was its cause, and not
//! merely its way out.
//!
//! A construct that yields a stack address stays, since no constant can state one. There is no
//! result if the tapes would be too long, or if the rewritten program does not verify.

use phidiff_ir::{
    BinaryOp, Block, BlockId, Body, Call, Case, Constant, Flags, FuncId, Function, Global,
    Initializer, Inst, IntPredicate, Lane, Linkage, Module, Op, Scalar, Signature, Symbol, Target,
    Terminator, Type, Value, verify,
};
use phidiff_oracle::{Interpreter, Reference, RunValue, harness_can_pass};
use rustc_hash::{FxHashMap, FxHashSet};

use super::op_class::{Construct, OpClass, names_a_global};

/// The most values that all tapes may hold.
const MAX_RECORDED: usize = 20_000;

/// The case with only its call number `call`, and without the constructs that are in one of
/// the `removed` classes.
pub fn without(reference: &Reference, call: usize, removed: &[OpClass]) -> Option<Case> {
    let (original, target) = (reference.case, reference.target);
    let unstated = |call: &Call| Call { expected: None, ..call.clone() };
    let calls = original.calls.get(call).map(unstated).into_iter().collect();
    let mut case =
        Case { module: original.module.clone(), calls, rival: original.rival.clone(), ..*original };
    let is_removed = |construct: Option<Construct>| {
        construct.is_some_and(|construct| removed.iter().any(|unwanted| construct.has(*unwanted)))
    };
    let mut tapes = Tapes::default();
    for (function, body) in original.module.bodies() {
        tapes.extend(
            removed_values(body, &is_removed).into_iter().map(|it| ((function, it), Vec::new())),
        );
    }
    record(&case, reference, &mut tapes)?;
    for (function, body) in original.module.bodies() {
        let (module, old) = (&mut case.module, body);
        let body = old.clone();
        let rewriter =
            Rewriter { module, target, function, body, tapes: &tapes, emitted: Vec::new() };
        let is_called = case.calls.iter().any(|call| call.function == function);
        case.module.functions[function].body = Some(rewriter.rewrite(old, is_called, &is_removed));
    }
    if is_removed(Some(Construct::GLOBAL_ADDRESS)) {
        pass_addresses_in(&mut case, target);
    }
    verify(&case.module).is_ok().then_some(case)
}

/// Gives the called function each global's address that it names as a further argument.
fn pass_addresses_in(case: &mut Case, target: Target) {
    let Some(call) = case.calls.first_mut() else { return };
    let Function { signature, body, .. } = &mut case.module.functions[call.function];
    let Some(body) = body else { return };
    let mut params = FxHashMap::default();
    let mut blocks = std::mem::take(&mut body.blocks);
    for block in blocks.values_mut() {
        block.for_each_operand_mut(|operand| {
            let is_passed = |it: &&Constant| names_a_global(it) && harness_can_pass(target, it.ty);
            let Some(address) = body.as_constant(*operand).filter(is_passed).cloned() else {
                return;
            };
            *operand = *params.entry(address.clone()).or_insert_with(|| {
                let param = body.variable(address.ty);
                body.params.push(param);
                signature.params.push(address.ty.into());
                call.args.push(address);
                param
            });
        });
    }
    body.blocks = blocks;
}

/// What each removed value was, each time that it was defined.
type Tapes = FxHashMap<(FuncId, Value), Vec<Constant>>;

/// A pair is replayed through the fields that are extracted from it.
fn removed_values(
    body: &Body,
    is_removed: &impl Fn(Option<Construct>) -> bool,
) -> FxHashSet<Value> {
    let params =
        body.params.iter().copied().filter(|it| is_removed(Construct::of_param(body.ty(*it))));
    let phis = body.blocks.values().flat_map(|block| &block.phis).map(|phi| phi.result);
    let phis = phis.filter(|result| is_removed(Some(Construct::of_phi(body.ty(*result)))));
    let insts = body.insts().filter(|inst| is_removed(Construct::of_instruction(body, inst)));
    let mut values: FxHashSet<_> =
        params.chain(phis).chain(insts.filter_map(|inst| inst.result)).collect();
    for inst in body.insts() {
        if matches!(inst.op, Op::ExtractValue { aggregate, .. } if values.contains(&aggregate)) {
            values.extend(inst.result);
        }
    }
    values
}

/// Fills the tapes. That of a stack address, which no constant can state, is dropped, and so its
/// construct stays.
fn record(case: &Case, reference: &Reference, tapes: &mut Tapes) -> Option<()> {
    let Some(call) = case.calls.first() else { return Some(()) };
    let mut interpreter = Interpreter::new(&case.module, reference.target).ok()?;
    interpreter.set_noise(case.noise);
    let mut recorded = 0;
    // A call that is inconclusive, as one that shows a crash may be, leaves the tapes short.
    _ = interpreter.run_watched(call, |function, value, lanes| {
        if !RunValue::has_constant(lanes) {
            tapes.remove(&(function, value));
        } else if let Some(tape) =
            tapes.get_mut(&(function, value)).filter(|_| recorded < MAX_RECORDED)
            && let Some(body) = &case.module.functions[function].body
        {
            tape.push(
                RunValue { ty: body.ty(value), lanes: (&*lanes).into() }
                    .to_constant(&reference.map),
            );
            recorded += 1;
        }
    });
    (recorded < MAX_RECORDED).then_some(())
}

struct Rewriter<'a> {
    module: &'a mut Module,
    target: Target,
    function: FuncId,
    body: Body,
    tapes: &'a Tapes,
    /// The new instructions of the block at hand.
    emitted: Vec<Inst>,
}

impl Rewriter<'_> {
    fn rewrite(
        mut self,
        old: &Body,
        is_called: bool,
        is_removed: &impl Fn(Option<Construct>) -> bool,
    ) -> Body {
        for (position, param) in old.params.iter().enumerate() {
            if self.replay(*param) {
                self.body.params[position] = self.body.variable(old.ty(*param));
            }
        }
        let mut phi_operands = Vec::new();
        for (id, block) in &old.blocks {
            let (replayed, kept): (Vec<_>, _) =
                block.phis.iter().cloned().partition(|phi| self.replay(phi.result));
            phi_operands.extend(replayed.into_iter().flat_map(|phi| phi.incoming));
            for inst in &block.insts {
                let goes = match inst.result {
                    Some(result) => self.tapes.contains_key(&(self.function, result)),
                    None => is_removed(Construct::of_instruction(old, inst)),
                };
                if goes { self.remove(inst) } else { self.emitted.push(inst.clone()) }
            }
            let block = &mut self.body.blocks[id];
            (block.phis, block.insts) = (kept, std::mem::take(&mut self.emitted));
        }
        for (predecessor, operand) in phi_operands {
            self.sink(operand, true);
            self.body.blocks[predecessor].insts.append(&mut self.emitted);
        }
        for (id, block) in &old.blocks {
            match block.terminator {
                _ if !is_removed(Construct::of_terminator(old, &block.terminator)) => {}
                Terminator::Return(Some(result)) if is_called => self.return_nothing(id, result),
                _ => self.chain_compares(id),
            }
        }
        self.body
    }

    fn remove(&mut self, inst: &Inst) {
        inst.op.for_each_operand(|operand| self.sink(operand, !matches!(inst.op, Op::Call { .. })));
        inst.result.into_iter().for_each(|result| _ = self.replay(result));
    }

    fn emit(&mut self, result: Option<Value>, op: Op) {
        self.emitted.push(Inst { result, op, flags: Flags::empty() });
    }

    fn compute(&mut self, ty: Type, op: Op) -> Value {
        let result = self.body.variable(ty);
        self.emit(Some(result), op);
        result
    }

    fn add_global(&mut self, ty: Type, initializer: Initializer) -> Value {
        let global = self.module.globals.push(Global {
            name: format!("replay.{}", self.module.globals.len()),
            linkage: Linkage::External,
            ty,
            initializer: Some(initializer),
            read_only: false,
            align: None,
            address_space: 0,
        });
        self.body.constant(Constant::address(Type::PTR, Symbol::Global(global), 0))
    }

    /// Makes a variable observed: by a call to a declared function if one can take it, or by a
    /// store.
    fn sink(&mut self, value: Value, may_call: bool) {
        let ty = self.body.ty(value);
        if self.body.as_constant(value).is_some() || ty.is_aggregate() {
            return;
        }
        let is_mask = matches!(ty, Type::Vector(Scalar::I1, _));
        if !may_call || is_mask || !harness_can_pass(self.target, ty) {
            let ptr = self.add_global(ty, Initializer::Zero);
            return self.emit(None, Op::Store { value, ptr, align: None, ordering: None });
        }
        let signature = Signature { params: vec![ty.into()], ..Signature::default() };
        let name = format!("sink.{}", ty.to_string().replace(['<', '>', ' '], ""));
        let sink = self.module.function_named(&name).unwrap_or_else(|| {
            let (linkage, signature) = (Linkage::External, signature.clone());
            self.module.functions.push(Function {
                name,
                linkage,
                signature,
                body: None,
                hints: Vec::new(),
                promises: Default::default(),
            })
        });
        let callee = self.body.constant(Constant::address(Type::PTR, Symbol::Function(sink), 0));
        self.emit(
            None,
            Op::Call { callee, args: [value][..].into(), signature: Box::new(signature) },
        );
    }

    /// Defines a value from its tape, and says whether it has one.
    fn replay(&mut self, value: Value) -> bool {
        let Some(tape) = self.tapes.get(&(self.function, value)) else { return false };
        let ty = self.body.ty(value);
        if ty.is_aggregate() {
            return true;
        }
        // Few compilers load `i1`, so it is a number on the tape.
        let lane_bits = (128 / ty.lanes().next_power_of_two()).clamp(8, 32) as u16;
        let stored =
            if ty.element() == Scalar::I1 { ty.with_element(Scalar::Int(lane_bits)) } else { ty };
        let entry = |constant: &Constant| {
            let lanes = constant
                .lanes
                .iter()
                .map(|it| if *it == Lane::Undef { Lane::Bits(0) } else { *it });
            Initializer::Value(Constant { ty: stored, lanes: lanes.collect() })
        };
        let ptr = match tape.first() {
            Some(first) if tape.iter().any(|other| other != first) => {
                self.advance(stored, tape.iter().map(entry).collect())
            }
            first => self.add_global(stored, first.map_or(Initializer::Zero, entry)),
        };
        let mut op = Op::Load { ptr, align: None, ordering: None, promises: None };
        if stored != ty {
            let (lhs, rhs) = (self.compute(stored, op), self.body.constant(Constant::zero(stored)));
            op = Op::ICmp { predicate: IntPredicate::Ne, lhs, rhs };
        }
        self.emit(Some(value), op);
        true
    }

    /// The address of the next entry of a new tape.
    fn advance(&mut self, ty: Type, entries: Vec<Initializer>) -> Value {
        let base =
            self.add_global(Type::array(ty, entries.len() as u64), Initializer::Aggregate(entries));
        let ptr = self.add_global(Type::I32, Initializer::Zero);
        let index =
            self.compute(Type::I32, Op::Load { ptr, align: None, ordering: None, promises: None });
        let one = self.body.constant(Constant::int(Type::I32, 1));
        let next = self.compute(Type::I32, Op::Binary { op: BinaryOp::Add, lhs: index, rhs: one });
        self.emit(None, Op::Store { value: next, ptr, align: None, ordering: None });
        self.compute(Type::PTR, Op::GetElementPtr { ty, base, indices: [index][..].into() })
    }

    fn return_nothing(&mut self, block: BlockId, result: Value) {
        self.sink(result, false);
        let block = &mut self.body.blocks[block];
        block.insts.append(&mut self.emitted);
        block.terminator = Terminator::Return(None);
        self.module.functions[self.function].signature.result = None;
    }

    fn chain_compares(&mut self, head: BlockId) {
        let body = &mut self.body;
        let Terminator::Switch { value, default, cases } = body.blocks[head].terminator.clone()
        else {
            return;
        };
        let (mut link, mut sources) = (head, FxHashMap::<BlockId, Vec<BlockId>>::default());
        for (bits, if_true) in cases {
            let rhs = body.constant(Constant::from_bits(body.ty(value), bits));
            let compare = Op::ICmp { predicate: IntPredicate::Eq, lhs: value, rhs };
            let condition = body.append(link, Type::I1, compare, Flags::empty());
            let if_false = body.blocks.push(Block::default());
            body.blocks[link].terminator = Terminator::Branch { condition, if_true, if_false };
            sources.entry(if_true).or_default().push(std::mem::replace(&mut link, if_false));
        }
        body.blocks[link].terminator = Terminator::Jump(default);
        sources.entry(default).or_default().push(link);
        for (target, sources) in sources {
            for phi in &mut body.blocks[target].phis {
                let Some(operand) = phi.value_from(head) else { continue };
                phi.incoming.retain(|(predecessor, _)| *predecessor != head);
                phi.incoming.extend(sources.iter().map(|source| (*source, operand)));
            }
        }
    }
}
