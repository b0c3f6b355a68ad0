//! Turns bytes into a phidiff program and its inputs.

use arbitrary::Unstructured;
use phidiff_ir::*;

/// All that a case depends on, besides its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    pub target: Target,
    /// What the back end supports, less what the user removed. Each case uses a part of it.
    pub features: FeatureSet,
}

/// The case that `bytes` describe. Every string of bytes describes one.
pub fn generate(bytes: &mut Unstructured, _settings: &Settings) -> Case {
    let mut number = || Constant::int(Type::I32, bytes.arbitrary::<i32>().unwrap_or(0).into());
    let mut body = Body::default();
    let block = body.blocks.push(Block::default());
    let lhs = body.variable(Type::I32);
    body.params.push(lhs);
    let rhs = body.constant(number());
    let sum =
        body.append(block, Type::I32, Op::Binary { op: BinaryOp::Add, lhs, rhs }, Flags::empty());
    body.blocks[block].terminator = Terminator::Return(Some(sum));
    let mut case = Case::default();
    let function = case.module.functions.push(Function {
        name: "f".into(),
        linkage: Linkage::External,
        signature: Signature {
            convention: Convention::C,
            params: vec![Type::I32.into()],
            result: Some(Type::I32.into()),
        },
        body: Some(body),
        hints: Vec::new(),
    });
    case.calls.push(Call { function, args: vec![number()], expected: None });
    case
}

/// Case `number` of the campaign with this seed.
pub fn seeded(settings: &Settings, seed: u64, number: u64) -> Case {
    let mut bytes = [0; 8];
    fastrand::Rng::with_seed(seed.rotate_left(32) ^ number).fill(&mut bytes);
    generate(&mut Unstructured::new(&bytes), settings)
}
