//! Rewrites a case so that it checks itself, for a test runner that has no globals and no declared
//! functions.
//!
//! The globals move into the frame of a new function `run`, and every function gets their address
//! as a last parameter. Declared functions get bodies that check their arguments and return what the
//! interpreter's did. `run` makes the case's call, and returns whether all was as expected.

use phidiff_ir::{
    BinaryOp, Block, BlockId, Body, Call, Case, CastOp, Constant, Flags, FloatPredicate, FuncId,
    Function, Inst, IntPredicate, Lane, Linkage, Op, Signature, Symbol, Terminator, Type, Value,
    ValueData,
};
use phidiff_oracle::{GLOBALS_BASE, LaneValue, Reference, Run, RunValue, declared_result};

/// The count of calls to declared functions so far comes first, and then the globals.
const GLOBALS_AT: u64 = 16;
/// Added to that count by such a call that is not the expected one.
const MISMATCH: i128 = 1 << 32;

/// The caller must confirm with the interpreter that `run` returns 1. It does not if the outcome
/// depends on where the globals lie.
pub fn close(reference: &Reference) -> Option<Case> {
    let (_, call, run) = reference.conclusive().next()?;
    let mut module = reference.case.module.clone();
    for (id, function) in module.functions.iter_mut() {
        let body = function
            .body
            .take()
            .unwrap_or_else(|| stand_in(id, &function.signature, reference, run));
        function.body = Some(body);
        function.signature.params.push(Type::PTR.into());
    }
    let signature = module.functions[call.function].signature.clone();
    let mut driver = driver(call, signature, reference, run)?;
    let memory = driver.memory;
    let allocation = driver.body.blocks[driver.block].insts.remove(0);
    relocate(&mut driver.body, memory, reference)?;
    driver.body.blocks[driver.block].insts.insert(0, allocation);

    for (id, function) in module.functions.iter_mut() {
        if reference.case.module.functions[id].body.is_some() {
            let body = function.body.as_mut()?;
            let memory = body.variable(Type::PTR);
            body.params.push(memory);
            pass_on(body, memory);
            relocate(body, memory, reference)?;
        }
    }
    module.globals.clear();
    let function = module.functions.push(Function {
        name: "run".to_owned(),
        linkage: Linkage::External,
        signature: Signature { result: Some(Type::I1.into()), ..Signature::default() },
        body: Some(driver.body),
        hints: Vec::new(),
        promises: Default::default(),
    });
    Some(Case {
        module,
        calls: vec![Call { function, args: vec![], expected: None }],
        noise: 0,
        rival: None,
    })
}

fn pass_on(body: &mut Body, memory: Value) {
    for inst in body.blocks.values_mut().flat_map(|block| &mut block.insts) {
        if let Op::Call { args, signature, .. } = &mut inst.op {
            args.push(memory);
            signature.params.push(Type::PTR.into());
            inst.flags.remove(Flags::TAIL);
        }
    }
}

/// Computes each constant that is a global's address from `memory`, at the start of the body.
fn relocate(body: &mut Body, memory: Value, reference: &Reference) -> Option<()> {
    let mut prologue = Vec::new();
    for value in body.values.keys().collect::<Vec<_>>() {
        let Some(constant) = body.as_constant(value) else { continue };
        let is_global =
            |lane: &Lane| matches!(lane, Lane::Address { symbol: Symbol::Global(_), .. });
        if !constant.lanes.iter().any(is_global) {
            continue;
        }
        let ty = Some(constant.ty).filter(|ty| *ty == Type::PTR)?;
        let address = reference.map.resolve(constant.lanes[0], 64).bits()? as u64;
        let offset = body.constant(Constant::int(Type::I64, offset_of(address).into()));
        body.values[value] = ValueData::Variable { ty, name: None };
        prologue.push(Inst {
            result: Some(value),
            op: byte_address(memory, offset),
            flags: Flags::empty(),
        });
    }
    let entry = body.entry();
    body.blocks[entry].insts.splice(..0, prologue);
    Some(())
}

fn offset_of(address: u64) -> u64 {
    address.wrapping_sub(GLOBALS_BASE).wrapping_add(GLOBALS_AT)
}

fn byte_address(base: Value, offset: Value) -> Op {
    Op::GetElementPtr { ty: Type::I8, base, indices: [offset].into_iter().collect() }
}

fn stand_in(id: FuncId, signature: &Signature, reference: &Reference, run: &Run) -> Body {
    let mut body = Body::default();
    body.params = signature.params.iter().map(|param| body.variable(param.ty)).collect();
    let memory = body.variable(Type::PTR);
    body.params.push(memory);
    let block = body.blocks.push(Block::default());
    let mut code = CheckBuilder { body, block, memory };
    let count = code.load(0);
    let mut expected = code.body.constant(Constant::zero(Type::I1));
    let mut result =
        signature.result.as_ref().map(|result| code.body.constant(Constant::zero(result.ty)));
    for (ordinal, call) in
        run.observation.declared_calls.iter().enumerate().filter(|(_, call)| call.function == id)
    {
        let is_now = code.equals(count, ordinal as u128);
        let args = code.body.params.clone();
        let matches = args
            .into_iter()
            .zip(&call.args)
            .fold(is_now, |all, (arg, known)| code.and_matches(all, arg, known));
        expected = code.binary(BinaryOp::Or, expected, matches);
        result = result.map(|other| {
            let ty = code.body.ty(other);
            let noise = declared_result(reference.case.noise, ordinal, ty, reference.target);
            let if_true =
                code.body.constant(Constant { ty, lanes: noise.map(Lane::Bits).collect() });
            code.emit(ty, Op::Select { condition: is_now, if_true, if_false: other })
        });
    }
    let [if_true, if_false] =
        [1, MISMATCH].map(|step| code.body.constant(Constant::int(Type::I64, step)));
    let step = code.emit(Type::I64, Op::Select { condition: expected, if_true, if_false });
    let count = code.binary(BinaryOp::Add, count, step);
    code.store(0, count);
    code.body.blocks[block].terminator = Terminator::Return(result);
    code.body
}

/// Its first instruction allocates the memory.
fn driver(
    call: &Call,
    signature: Signature,
    reference: &Reference,
    run: &Run,
) -> Option<CheckBuilder> {
    let mut body = Body::default();
    let block = body.blocks.push(Block::default());
    let ty = Type::array(Type::I8, GLOBALS_AT + reference.map.size() as u64);
    let memory = body.append(
        block,
        Type::PTR,
        Op::Alloca { ty, count: None, align: Some(16) },
        Flags::empty(),
    );
    let mut code = CheckBuilder { body, block, memory };

    let globals = reference.case.module.globals.keys();
    let words: Vec<u64> =
        globals.flat_map(|global| reference.map.range(global).step_by(8)).collect();
    let word = |address: u64, part: &dyn Fn(u64) -> u8| {
        u128::from(u64::from_le_bytes(std::array::from_fn(|byte| part(address + byte as u64))))
    };
    let zero = code.body.constant(Constant::zero(Type::I64));
    code.store(0, zero);
    for &address in &words {
        let initial = word(address, &|at| reference.initial_memory.byte(at).bits);
        let initial = code.body.constant(Constant::from_bits(Type::I64, initial));
        code.store(offset_of(address), initial);
    }

    let callee =
        code.body.constant(Constant::address(Type::PTR, Symbol::Function(call.function), 0));
    let args =
        call.args.iter().map(|arg| code.body.constant(arg.clone())).chain([memory]).collect();
    let result = signature.result.as_ref().map(|result| code.body.variable(result.ty));
    let op = Op::Call { callee, args, signature: Box::new(signature) };
    code.body.blocks[block].insts.push(Inst { result, op, flags: Flags::empty() });

    let count = code.load(0);
    let mut all = code.equals(count, run.observation.declared_calls.len() as u128);
    if let Some((result, known)) = result.zip(run.observation.result()) {
        all = code.and_matches(all, result, known);
    }
    let last = run.observation.memory.as_ref()?;
    for &address in &words {
        let known = code
            .body
            .constant(Constant::from_bits(Type::I64, word(address, &|at| last.byte(at).known)));
        let loaded = code.load(offset_of(address));
        let masked = code.binary(BinaryOp::And, loaded, known);
        let same = code.equals(masked, word(address, &|at| last.byte(at).bits));
        all = code.binary(BinaryOp::And, all, same);
    }
    code.body.blocks[block].terminator = Terminator::Return(Some(all));
    Some(code)
}

/// A body of one block, in the making.
struct CheckBuilder {
    body: Body,
    block: BlockId,
    memory: Value,
}

impl CheckBuilder {
    fn emit(&mut self, ty: Type, op: Op) -> Value {
        self.body.append(self.block, ty, op, Flags::empty())
    }

    fn binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Value {
        self.emit(self.body.ty(lhs), Op::Binary { op, lhs, rhs })
    }

    fn equals(&mut self, lhs: Value, bits: u128) -> Value {
        let rhs = self.body.constant(Constant::from_bits(self.body.ty(lhs), bits));
        self.emit(Type::I1, Op::ICmp { predicate: IntPredicate::Eq, lhs, rhs })
    }

    fn address(&mut self, offset: u64) -> Value {
        let offset = self.body.constant(Constant::int(Type::I64, offset.into()));
        self.emit(Type::PTR, byte_address(self.memory, offset))
    }

    fn load(&mut self, offset: u64) -> Value {
        let ptr = self.address(offset);
        self.emit(Type::I64, Op::Load { ptr, align: None, ordering: None, promises: None })
    }

    fn store(&mut self, offset: u64, value: Value) {
        let ptr = self.address(offset);
        self.body.append_void(
            self.block,
            Op::Store { value, ptr, align: None, ordering: None },
            Flags::empty(),
        );
    }

    /// `all`, and that each known lane of `value` is as `known` has it. Addresses have moved.
    fn and_matches(&mut self, mut all: Value, value: Value, known: &RunValue) -> Value {
        let element = known.ty.element();
        let Some(width) = element.fixed_bits() else { return all };
        for (index, expected) in
            known.lanes.iter().enumerate().filter(|(_, lane)| lane.is_compared())
        {
            let mut lane = value;
            if known.ty.is_vector() {
                let index = self.body.constant(Constant::int(Type::I32, index as i128));
                lane = self.emit(element.into(), Op::ExtractElement { vector: value, index });
            }
            let same = if *expected == LaneValue::SomeNan {
                self.emit(
                    Type::I1,
                    Op::FCmp { predicate: FloatPredicate::Uno, lhs: lane, rhs: lane },
                )
            } else {
                let bits = self
                    .emit(Type::int(width as u16), Op::Cast { op: CastOp::Bitcast, value: lane });
                self.equals(bits, expected.bits().unwrap_or(0))
            };
            all = self.binary(BinaryOp::And, all, same);
        }
        all
    }
}
