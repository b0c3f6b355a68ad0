//! Arrays and structs, which are interned so that a [`Type`] can name one in four bytes.
//!
//! One table, which only grows, serves the whole process. Reading it takes no lock, and a thread
//! locks it only the first time that it makes each type. A type's position in the table depends on
//! what other threads did before, so it shows in nothing but equality: order, hash and `Debug` all
//! go by the contents.

use std::cell::RefCell;
use std::cmp::Ordering;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::{Mutex, PoisonError};

use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::{Scalar, Type};

/// What an array or a struct is made of.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Aggregate {
    Array(Type, u64),
    Struct { fields: SmallVec<[Type; 2]>, packed: bool },
}

/// An interned [`Aggregate`].
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct AggregateId(u32);

type Ids = FxHashMap<&'static Aggregate, AggregateId>;

static TABLE: boxcar::Vec<Aggregate> = boxcar::Vec::new();
static ALL_IDS: Mutex<Ids> = Mutex::new(Ids::with_hasher(FxBuildHasher));
thread_local! {
    static IDS_OF_THREAD: RefCell<Ids> = const { RefCell::new(Ids::with_hasher(FxBuildHasher)) };
}

impl Aggregate {
    pub(super) fn intern(self) -> AggregateId {
        IDS_OF_THREAD.with_borrow_mut(|known| {
            known.get(&self).copied().unwrap_or_else(|| {
                let id = self.intern_for_all_threads();
                known.insert(id.get(), id);
                id
            })
        })
    }

    fn intern_for_all_threads(self) -> AggregateId {
        let mut all = ALL_IDS.lock().unwrap_or_else(PoisonError::into_inner);
        all.get(&self).copied().unwrap_or_else(|| {
            let id = AggregateId(TABLE.push(self).try_into().expect("memory runs out first"));
            all.insert(id.get(), id);
            id
        })
    }

    /// The types of a struct's fields, or the one type of an array's elements.
    pub fn member_types(&self) -> &[Type] {
        match self {
            Self::Array(element, _) => std::slice::from_ref(element),
            Self::Struct { fields, .. } => fields,
        }
    }

    /// The type of one field or element, if there is such.
    pub(super) fn field(&self, index: u32) -> Option<Type> {
        match self {
            Self::Array(element, length) => (u64::from(index) < *length).then_some(*element),
            Self::Struct { fields, .. } => fields.get(index as usize).copied(),
        }
    }

    /// How many lanes the first `count` fields or elements hold. It saturates.
    pub(super) fn lanes_before(&self, count: u64) -> usize {
        match self {
            Self::Array(element, length) => {
                element.lanes().saturating_mul(count.min(*length) as usize)
            }
            Self::Struct { fields, .. } => {
                let fields = fields.iter().take(count as usize);
                fields.map(|field| field.lanes()).fold(0, usize::saturating_add)
            }
        }
    }

    pub(super) fn lane_type(&self, mut lane: usize) -> Option<Scalar> {
        match self {
            Self::Array(element, _) => Some(element.lane_type(lane.checked_rem(element.lanes())?)),
            Self::Struct { fields, .. } => {
                for field in fields {
                    match lane.checked_sub(field.lanes()) {
                        Some(rest) => lane = rest,
                        None => return Some(field.lane_type(lane)),
                    }
                }
                None
            }
        }
    }
}

impl AggregateId {
    pub fn get(self) -> &'static Aggregate {
        &TABLE[self.0 as usize]
    }
}

impl Hash for AggregateId {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.get().hash(state);
    }
}

impl Ord for AggregateId {
    fn cmp(&self, other: &Self) -> Ordering {
        if self == other { Ordering::Equal } else { self.get().cmp(other.get()) }
    }
}

impl PartialOrd for AggregateId {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl fmt::Debug for AggregateId {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.get().fmt(f)
    }
}
