//! Wrappers, compiled with the case, for calls that the harness cannot make itself.

use phidiff_ir::{
    Block, BlockId, Body, Call, Case, Constant, Flags, Function, Global, GlobalId, Initializer,
    Linkage, Module, Op, Signature, Symbol, Terminator, Type, Value,
};
use rustc_hash::FxHashMap;

/// Replaces each call whose signature `can_call` refuses by a call to a new function without
/// parameters, which makes the old call. A result that cannot be returned either goes into a new
/// global, and its stated value is dropped, so check stated results first.
pub fn wrap_calls(case: &mut Case, can_call: impl Fn(&Signature) -> bool) {
    let mut result_cells = FxHashMap::default();
    for (number, call) in case.calls.iter_mut().enumerate() {
        let wrapped = &case.module.functions[call.function];
        if can_call(&wrapped.signature) {
            continue;
        }
        let (name, inner) = (wrapped.name.clone(), wrapped.signature.clone());
        // On the same processor, both sides pass the arguments alike.
        let hints = wrapped.processor_hints().cloned().collect();
        let mut signature = Signature {
            result: inner.result.as_ref().map(|it| it.ty.into()),
            ..Signature::default()
        };
        let (mut body, entry, mut result) = make_call(call, inner);
        if !can_call(&signature) {
            if let Some(result) = result.take() {
                for (part, value) in parts(&mut body, entry, result).into_iter().enumerate() {
                    let name = format!("{name}.result{part}");
                    let cell = result_cells.entry((call.function, part));
                    let cell =
                        *cell.or_insert_with(|| add_cell(&mut case.module, name, body.ty(value)));
                    let ptr = body.constant(Constant::address(Type::PTR, Symbol::Global(cell), 0));
                    let store = Op::Store { value, ptr, align: None, ordering: None };
                    body.append_void(entry, store, Flags::empty());
                }
            }
            (signature.result, call.expected) = (None, None);
        }
        body.blocks[entry].terminator = Terminator::Return(result);
        call.args.clear();
        call.function = case.module.functions.push(Function {
            name: format!("{name}.call{number}"),
            linkage: Linkage::External,
            signature,
            body: Some(body),
            hints,
            promises: Default::default(),
        });
    }
}

/// A body whose one block makes the call, and the call's result.
fn make_call(call: &Call, signature: Signature) -> (Body, BlockId, Option<Value>) {
    let mut body = Body::default();
    let entry = body.blocks.push(Block::default());
    let callee = body.constant(Constant::address(Type::PTR, Symbol::Function(call.function), 0));
    let args = call.args.iter().map(|arg| body.constant(arg.clone())).collect();
    let result = signature.result.as_ref().map(|result| body.variable(result.ty));
    let op = Op::Call { callee, args, signature: Box::new(signature) };
    body.blocks[entry].insts.push(phidiff_ir::Inst { result, op, flags: Flags::empty() });
    (body, entry, result)
}

/// The fields of an aggregate, or else the value itself.
fn parts(body: &mut Body, block: BlockId, value: Value) -> Vec<Value> {
    let ty = body.ty(value);
    let extract = |(ty, field)| {
        body.append(block, ty, Op::ExtractValue { aggregate: value, field }, Flags::empty())
    };
    if ty.is_aggregate() { ty.fields().zip(0..).map(extract).collect() } else { vec![value] }
}

fn add_cell(module: &mut Module, name: String, ty: Type) -> GlobalId {
    module.globals.push(Global {
        name,
        linkage: Linkage::External,
        ty,
        initializer: Some(Initializer::Zero),
        read_only: false,
        align: None,
        address_space: 0,
    })
}
