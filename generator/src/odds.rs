//! The ranges and probabilities that shape a case as a whole.
//!
//! A snippet's choice among its own variants stands where it is made.

use std::ops::RangeInclusive;

use crate::choices::Percent;
use crate::code::Snippet;
use crate::flow::{Condition, Region};
use crate::numbers::{FloatClass, IntClass};
use crate::theme::TypeKind;

type Range = RangeInclusive<usize>;
type Weights<T> = &'static [(T, u32)];

pub struct Odds {
    /// Instructions asked for, before those that observe results. Tiny functions get through the
    /// selectors that give up easily; large ones make the register allocator work.
    pub sizes: Weights<(usize, usize)>,
    /// A kernel's instructions cost several times as much to compile, and it has registers to spare.
    pub kernel_sizes: Weights<(usize, usize)>,
    /// Up to this size a function is tiny: it has few types and leans on idioms.
    pub tiny_size: usize,
    /// The share of the supported features that a case turns on. Sparse cases get past a frequent
    /// bug, and dense ones reach what needs several features at once.
    pub feature_densities: &'static [Percent],
    /// Kernels are about lane masks, and a crash on some rare instruction would hide those.
    pub kernel_densities: &'static [Percent],
    /// The features that hold a program together are on more often, as little runs without them.
    pub backbone_feature: Percent,
    /// Each case scales the weight of each snippet and region by one of these, so that some cases
    /// are crowded with what is otherwise rare.
    pub emphases: &'static [u32],
    /// Types that a case favours. With few of them, values meet without a cast between.
    pub palette_size: Range,
    pub tiny_palette_size: Range,
    /// Where LLVM's bugs are: odd widths and vector shapes weigh as much as ordinary types.
    pub types: Weights<TypeKind>,
    /// A type from outside the palette, so that no pair of types is out of reach.
    pub stray_type: Percent,

    /// Integer constants. Peephole rules and encodings turn on edges and masks, not on noise.
    pub int_constants: Weights<IntClass>,
    /// Integers in arguments and memory. Noise keeps branches even and wrong bits visible.
    pub int_data: Weights<IntClass>,
    /// Mostly finite, since a NaN hides every mistake downstream.
    pub floats: Weights<FloatClass>,
    /// Rules match constants that are related to each other: equal, negated or off by one.
    pub related_constant: Percent,
    /// Most vector rules need all lanes alike.
    pub splat: Percent,
    /// An undefined constant, lane or argument, where the value may be poison at all. What
    /// depends on it is not compared.
    pub undefined: Percent,

    /// Straight-line work. Arithmetic leads, as it connects everything else.
    pub snippets: Weights<Snippet>,
    /// How much more a tiny function leans on idioms.
    pub tiny_idiom_emphasis: u32,
    /// A constant operand, in any position.
    pub constant_operand: Percent,
    /// A cast, intrinsic or whole operation on constants alone, which optimisers fold away.
    pub constant_source: Percent,
    /// A snippet that first picks its type from the palette. Otherwise the integers that control
    /// flow leaves behind would crowd out floats and vectors.
    pub palette_source: Percent,
    /// An operand loaded just before its only use, which is what load folding needs.
    pub loaded_operand: Percent,
    /// Folding and fusion fire only on values with one use, so unused values are taken first.
    pub unused_operand: Percent,
    /// Otherwise an operand is often among the latest few, and else from anywhere, which makes
    /// long live ranges.
    pub recent_operand: Percent,
    pub recent_values: usize,
    /// One value as both operands: registers then coincide, but results tend to be constant.
    pub same_operand: Percent,
    /// Building on a value that may be unknown risks losing all that is mixed with it.
    pub maybe_poison_operand: Percent,
    /// Flags such as `nsw` make poison on many inputs.
    pub poison_flag: Percent,
    /// A shift amount left unmasked, which is poison when out of range.
    pub unguarded: Percent,
    /// A change to one node of an idiom: rules go wrong by matching what is nearly right.
    pub near_miss: Percent,
    /// A `freeze` inside an idiom. Rules look through it, and must forget what they knew of its operand.
    pub frozen_node: Percent,
    /// An idiom of which only the low bits are used. Rules then take liberties with the others.
    pub partly_used: Percent,
    /// One lane out of place in a regular shuffle, for the same reason.
    pub stray_lane: Percent,

    /// The size of a data object in bytes. Small enough that accesses overlap.
    pub object_bytes: u32,
    /// Unused room in a stack object, which puts other slots beyond the reach of short offsets.
    pub spare_stack_bytes: Weights<u32>,
    /// An address that is already at hand, so that accesses alias and addresses outlive loops.
    pub reused_address: Percent,
    /// A store to the place of a load that is still to be used. Folding must not cross it.
    pub overwritten_load: Percent,
    /// An address that is loaded or selected, so that the compiler cannot tell its object.
    pub indirect_address: Percent,
    /// An index in an address. It also makes loaded values differ from input to input.
    pub indexed_address: Percent,
    /// Displacements at the limits of the offset fields that targets have.
    pub displacements: &'static [i64],
    /// Accesses that are really misaligned.
    pub unaligned: Percent,
    /// Volatile accesses stop the combines that most bugs are in.
    pub volatile: Percent,
    /// The share of cases with a rival thread, whose runs cost several plain ones each.
    pub rival: Percent,
    /// The least emphasis on atomics in such a case, or the rival would have nothing to disturb.
    pub rival_emphasis: u32,
    /// Block lengths in bytes, on both sides of the thresholds for inline expansion.
    pub block_bytes: Weights<(usize, usize)>,

    /// Enough to overflow every convention's argument registers.
    pub many_arguments: Range,
    pub few_arguments: Range,
    /// A long argument list, mostly of one type.
    pub crowded_signature: Percent,
    /// Finished helper functions, after which no other is begun. More would only make each smaller.
    pub most_helpers: usize,
    /// A call through a pointer. Most calls in programs are direct.
    pub indirect_call: Percent,
    /// A call in return position, whose arguments may take the place of the caller's own.
    pub last_call: Percent,
    /// Each of `noundef`, `fastcc`, `optsize` and the like.
    pub attribute: Percent,

    /// A region of control flow in place of a snippet. From nearly straight to nearly all branches.
    pub branchiness: &'static [Percent],
    /// Lane masks exist only where there is control flow.
    pub kernel_branchiness: &'static [Percent],
    /// How much of a kernel's control flow follows its parameters, so that all lanes go together.
    /// One branch that parts them changes how its whole region is compiled.
    pub kernel_uniformity: &'static [Percent],
    /// Tangles weigh most: they are the only irreducible loops, which a quarter of cases must run.
    pub regions: Weights<Region>,
    /// The smallest region worth its overhead.
    pub least_region: usize,
    /// Mostly even conditions, so that a few inputs run both ways of each branch.
    pub conditions: Weights<Condition>,
    /// Work between a compare and its branch, which fusion must not move the compare across.
    pub delayed_branch: Percent,
    /// A two-way branch written as a switch, the smallest that lowering can meet.
    pub bool_switch: Percent,
    /// A trap in place of an early return. Memory is not compared after one.
    pub trap: Percent,
    /// Two trips show most loop bugs and a third shows cycles; more only cost time.
    pub trips: Range,
    /// A loop that counts in memory, as unoptimised programs do.
    pub counter_in_memory: Percent,
    /// The most times that nested loops may repeat a block.
    pub most_repeats: usize,
    /// Blocks of a tangle, and arms of a switch. A few inputs must cover them.
    pub arms: Range,
    /// Enough arms in a dispatch loop for a jump table.
    pub dispatch_arms: Range,
    /// Cases of a switch, on both sides of the thresholds for tables and search trees.
    pub selector_masks: &'static [u32],
    /// Arms that begin or end with the same instructions invite hoisting and tail merging.
    pub alike_arms: Percent,
    /// A block that nothing branches to, whose edge a join must still account for.
    pub orphan_block: Percent,
    /// A phi in a block with one predecessor. Lowering treats it as a plain copy.
    pub lone_phi: Percent,
    /// Phis at a join, and groups of phis at a loop header.
    pub join_phis: Range,
    pub header_groups: Range,
    /// Phis of one type at a header. It takes three for a cycle with a second reader.
    pub sibling_phis: Range,
    /// A back edge on which siblings take each other's values.
    pub permuted_edge: Percent,
    pub constant_phi_operand: Percent,
    /// A phi that takes `undef` on some edges. Its value is lost on those paths.
    pub undefined_phi: Percent,
    /// The same in a kernel, which is never run and so loses nothing.
    pub undefined_kernel_phi: Percent,
    /// Values held live across a region: more than x86-32 has registers, up to more than any has.
    pub held_values: Weights<(usize, usize)>,
    /// Blocks in an order that has nothing to do with the flow.
    pub shuffled_layout: Percent,

    /// Results left unused on purpose: dead code has bugs of its own.
    pub dead_value: Percent,
    /// The unused result of a call or an atomic operation, for which lowering has ways of its own.
    pub discarded_result: Percent,
    /// A second, direct observation of a value whose only use may hide it, as a compare does. The
    /// rest keep their single use.
    pub exposed_value: Percent,
    /// Results merged before they are observed, which saves stores.
    pub merged_observation: Percent,
    /// Results passed to a declared function, which sees every trip of a loop but clobbers
    /// registers.
    pub logged_observation: Percent,

    /// Inputs that are kept whether or not they add coverage, since data alone shows many bugs.
    pub least_inputs: usize,
    /// A tiny function has no branches to cover and costs little to run, so it gets more.
    pub least_tiny_inputs: usize,
    /// The search for inputs ends after this many in a row that add nothing.
    pub fruitless_inputs: usize,
    pub most_input_trials: usize,
    /// An input of small numbers alone, on which flags that make poison hold.
    pub small_input: Percent,
    /// An argument taken from the program's constants or from another argument, to meet equality.
    pub borrowed_argument: Percent,
    /// Far above what generated loops take, and far below the interpreter's own limit.
    pub step_limit: u64,
}

pub const ODDS: Odds = Odds {
    sizes: &[((2, 10), 20), ((16, 60), 30), ((60, 130), 38), ((130, 280), 12)],
    kernel_sizes: &[((2, 10), 10), ((14, 45), 80), ((45, 130), 10)],
    tiny_size: 10,
    feature_densities: &[15, 50, 75, 75, 90, 90, 97, 97],
    kernel_densities: &[0, 0, 15, 50, 90],
    backbone_feature: 95,
    emphases: &[0, 1, 2, 2, 2, 2, 3, 8],
    palette_size: 2..=5,
    tiny_palette_size: 1..=2,
    types: &[
        (TypeKind::Int, 36),
        (TypeKind::Bool, 3),
        (TypeKind::OddInt, 12),
        (TypeKind::Float, 16),
        (TypeKind::Vector128, 24),
        (TypeKind::AnyVector, 18),
        (TypeKind::Mask, 4),
    ],
    stray_type: 8,

    int_constants: &[
        (IntClass::Small, 30),
        (IntClass::Edge, 22),
        (IntClass::NearPower, 16),
        (IntClass::Run, 10),
        (IntClass::NarrowEdge, 10),
        (IntClass::Repeated, 3),
        (IntClass::Noise, 12),
    ],
    int_data: &[
        (IntClass::Noise, 56),
        (IntClass::Small, 14),
        (IntClass::Edge, 14),
        (IntClass::NearPower, 6),
        (IntClass::Run, 3),
        (IntClass::NarrowEdge, 7),
    ],
    floats: &[
        (FloatClass::Fraction, 34),
        (FloatClass::Zero, 14),
        (FloatClass::Moderate, 28),
        (FloatClass::NearPower, 12),
        (FloatClass::Extreme, 8),
        (FloatClass::Nan, 4),
    ],
    related_constant: 20,
    splat: 55,
    undefined: 12,

    snippets: &[
        (Snippet::Arithmetic, 40),
        (Snippet::Shift, 12),
        (Snippet::Divide, 7),
        (Snippet::Float, 22),
        (Snippet::Convert, 18),
        (Snippet::Compare, 10),
        (Snippet::Select, 10),
        (Snippet::Freeze, 2),
        (Snippet::Lanes, 10),
        (Snippet::Shuffle, 10),
        (Snippet::IntIntrinsic, 14),
        (Snippet::FloatIntrinsic, 5),
        (Snippet::Overflow, 7),
        (Snippet::Idiom, 16),
        (Snippet::Load, 8),
        (Snippet::TypedGlobal, 2),
        (Snippet::Store, 8),
        (Snippet::Update, 4),
        (Snippet::RoundTrip, 2),
        (Snippet::Neighbours, 2),
        (Snippet::Block, 3),
        (Snippet::Stack, 3),
        (Snippet::Atomic, 8),
        (Snippet::Call, 7),
        (Snippet::Assume, 1),
    ],
    tiny_idiom_emphasis: 6,
    constant_operand: 24,
    constant_source: 3,
    palette_source: 45,
    loaded_operand: 8,
    unused_operand: 70,
    recent_operand: 50,
    recent_values: 8,
    same_operand: 3,
    maybe_poison_operand: 25,
    poison_flag: 10,
    unguarded: 6,
    near_miss: 7,
    frozen_node: 5,
    partly_used: 25,
    stray_lane: 20,

    object_bytes: 96,
    spare_stack_bytes: &[(0, 12), (256, 2), (2048, 1), (4096, 1)],
    reused_address: 40,
    overwritten_load: 30,
    indirect_address: 15,
    indexed_address: 50,
    displacements: &[0, 8, 128, 256, 2048, 4096, 32_768],
    unaligned: 35,
    volatile: 8,
    rival: 22,
    rival_emphasis: 5,
    block_bytes: &[((0, 8), 3), ((8, 33), 5), ((33, 96), 2)],

    many_arguments: 6..=12,
    few_arguments: 1..=4,
    crowded_signature: 14,
    most_helpers: 3,
    indirect_call: 20,
    last_call: 10,
    attribute: 25,

    branchiness: &[8, 16, 28, 45],
    kernel_branchiness: &[28, 45, 70],
    kernel_uniformity: &[0, 75, 100, 100],
    regions: &[
        (Region::If, 16),
        (Region::Switch, 9),
        (Region::Leave, 6),
        (Region::Impossible, 2),
        (Region::Counted, 12),
        (Region::Tangle, 26),
        (Region::Dispatch, 5),
        (Region::Chase, 5),
        (Region::Retry, 4),
        (Region::Pressure, 5),
        (Region::StackScope, 2),
        (Region::Helper, 6),
    ],
    least_region: 6,
    conditions: &[
        (Condition::BitTest, 26),
        (Condition::Order, 14),
        (Condition::Loaded, 10),
        (Condition::AnyCompare, 24),
        (Condition::Addresses, 2),
        (Condition::Existing, 8),
        (Condition::Constant, 1),
        (Condition::Combined, 8),
        (Condition::Overflow, 4),
        (Condition::Exchange, 8),
    ],
    delayed_branch: 14,
    bool_switch: 3,
    trap: 8,
    trips: 2..=4,
    counter_in_memory: 10,
    most_repeats: 16,
    arms: 2..=4,
    dispatch_arms: 3..=5,
    selector_masks: &[3, 7, 7, 7, 15, 15, 31],
    alike_arms: 20,
    orphan_block: 3,
    lone_phi: 8,
    join_phis: 0..=3,
    header_groups: 0..=2,
    sibling_phis: 1..=4,
    permuted_edge: 35,
    constant_phi_operand: 22,
    undefined_phi: 10,
    undefined_kernel_phi: 50,
    held_values: &[((4, 9), 6), ((9, 18), 3), ((18, 36), 1)],
    shuffled_layout: 25,

    dead_value: 3,
    discarded_result: 35,
    exposed_value: 40,
    merged_observation: 40,
    logged_observation: 10,

    least_inputs: 4,
    least_tiny_inputs: 12,
    fruitless_inputs: 6,
    most_input_trials: 24,
    small_input: 12,
    borrowed_argument: 14,
    step_limit: 50_000,
};
