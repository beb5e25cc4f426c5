//! A persistent list: a B-tree by position, whose versions share all that they can.
//!
//! A short list is one small allocation, and comparing two versions of a long one costs
//! what changed. General-purpose persistent vectors offer neither.

use std::sync::Arc;

/// The most elements in a leaf, and the most children of a branch.
const WIDTH: usize = 16;

#[derive(Clone, Debug)]
pub struct List<T>(Option<Arc<Node<T>>>);

/// No node is empty.
#[derive(Clone, Debug)]
enum Node<T> {
    Leaf(Vec<T>),
    /// Children, each with the number of elements below it.
    Branch(Vec<(usize, Arc<Node<T>>)>),
}

/// An element of a list.
pub trait Item: Clone + PartialEq {
    fn id(&self) -> Option<&str> {
        None
    }

    /// Whether `other` is this element, changed or not.
    fn is_same(&self, other: &Self) -> bool {
        match self.id() {
            None => self == other,
            id => id == other.id(),
        }
    }
}

/// One step from an old list to a new one. Its index counts the earlier steps as done.
pub enum Step<'a, T> {
    Insert(usize, &'a T),
    Remove(usize, &'a T),
    Update(usize, &'a T, &'a T),
}

impl<T> Node<T> {
    fn len(&self) -> usize {
        match self {
            Self::Leaf(items) => items.len(),
            Self::Branch(children) => children.iter().map(|(len, _)| len).sum(),
        }
    }

    fn first(&self) -> &T {
        match self {
            Self::Leaf(items) => &items[0],
            Self::Branch(children) => children[0].1.first(),
        }
    }

    /// The elements of a leaf from `index` on.
    fn run(&self, index: usize) -> &[T] {
        match self {
            Self::Leaf(items) => items.get(index..).unwrap_or_default(),
            Self::Branch(children) => {
                let (slot, index) = locate(children, index);
                children[slot].1.run(index)
            }
        }
    }

    /// The nodes whose first element is the one at `index`, largest first.
    fn starting_at(&self, index: usize) -> impl Iterator<Item = &Self> {
        let descent = std::iter::successors(Some((self, index)), |(node, index)| match node {
            Self::Leaf(_) => None,
            Self::Branch(children) => {
                let (slot, index) = locate(children, *index);
                Some((&*children[slot].1, index))
            }
        });
        descent.filter_map(|(node, index)| (index == 0).then_some(node))
    }
}

/// The child that holds `index` (past the end: the last one), and the index within it.
fn locate<N>(children: &[(usize, N)], mut index: usize) -> (usize, usize) {
    let mut slot = 0;
    while slot + 1 < children.len() && index >= children[slot].0 {
        index -= children[slot].0;
        slot += 1;
    }
    (slot, index)
}

/// Splits off the upper half of an overfull node, or only the newest child of one that
/// grows at its end.
fn overflow<C>(children: &mut Vec<C>, newest: usize) -> Option<Vec<C>> {
    let at = if newest == WIDTH { WIDTH } else { WIDTH / 2 };
    (children.len() > WIDTH).then(|| children.split_off(at))
}

impl<T: Clone> Node<T> {
    /// Returns the new right sibling if the node had to split.
    fn insert(&mut self, index: usize, item: T) -> Option<Self> {
        match self {
            Self::Leaf(items) => {
                items.reserve_exact(1);
                items.insert(index, item);
                overflow(items, index).map(Self::Leaf)
            }
            Self::Branch(children) => {
                let (slot, index) = locate(children, index);
                let (len, child) = &mut children[slot];
                *len += 1;
                let sibling = Arc::make_mut(child).insert(index, item)?;
                *len -= sibling.len();
                children.insert(slot + 1, (sibling.len(), Arc::new(sibling)));
                overflow(children, 0).map(Self::Branch)
            }
        }
    }

    fn remove(&mut self, index: usize) -> T {
        match self {
            Self::Leaf(items) => items.remove(index),
            Self::Branch(children) => {
                let (slot, index) = locate(children, index);
                let item = Arc::make_mut(&mut children[slot].1).remove(index);
                children[slot].0 -= 1;
                children.retain(|(len, _)| *len > 0);
                item
            }
        }
    }

    fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        match self {
            Self::Leaf(items) => items.get_mut(index),
            Self::Branch(children) => {
                let (slot, index) = locate(children, index);
                Arc::make_mut(&mut children[slot].1).get_mut(index)
            }
        }
    }
}

impl<T> List<T> {
    pub const fn new() -> Self {
        Self(None)
    }

    pub fn len(&self) -> usize {
        self.0.as_ref().map_or(0, |root| root.len())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    fn run(&self, index: usize) -> &[T] {
        self.0.as_ref().map_or(&[], |root| root.run(index))
    }

    pub fn get(&self, index: usize) -> Option<&T> {
        self.run(index).first()
    }

    pub fn last(&self) -> Option<&T> {
        self.get(self.len().checked_sub(1)?)
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.iter_from(0)
    }

    pub fn iter_from(&self, mut index: usize) -> impl Iterator<Item = &T> + Clone {
        let runs = std::iter::from_fn(move || {
            let run = self.run(index);
            index += run.len();
            (!run.is_empty()).then_some(run)
        });
        runs.flatten()
    }

    /// In a sorted list, the number of elements that are `before`.
    pub fn partition_point(&self, before: impl Fn(&T) -> bool) -> usize {
        let (mut next, mut skipped) = (self.0.as_deref(), 0);
        while let Some(node) = next {
            match node {
                Node::Leaf(items) => return skipped + items.partition_point(before),
                Node::Branch(children) => {
                    let slot = children[1..].partition_point(|(_, child)| before(child.first()));
                    skipped += children[..slot].iter().map(|(len, _)| len).sum::<usize>();
                    next = Some(&children[slot].1);
                }
            }
        }
        0
    }

    /// The length of the node, if any, that starts at `index` here and at `other_index` there.
    fn shared(&self, index: usize, other: &Self, other_index: usize) -> Option<usize> {
        let (ours, theirs) = (self.0.as_ref()?, other.0.as_ref()?);
        let mut nodes = ours.starting_at(index);
        let is_theirs = |node: &&Node<T>| {
            let mut others = theirs.starting_at(other_index);
            others.any(|other| std::ptr::eq(*node, other))
        };
        nodes.find(is_theirs).map(Node::len)
    }

    /// How many elements are equal from `index` here and from `other_index` there.
    fn common_run(&self, index: usize, other: &Self, other_index: usize) -> usize
    where
        T: PartialEq,
    {
        let mut count = 0;
        loop {
            if let Some(len) = self.shared(index + count, other, other_index + count) {
                count += len;
                continue;
            }
            let (ours, theirs) = (self.run(index + count), other.run(other_index + count));
            let equal = ours.iter().zip(theirs).take_while(|(a, b)| a == b).count();
            count += equal;
            if equal == 0 || equal < ours.len().min(theirs.len()) {
                return count;
            }
        }
    }
}

impl<T: Clone> List<T> {
    pub fn get_mut(&mut self, index: usize) -> Option<&mut T> {
        Arc::make_mut(self.0.as_mut()?).get_mut(index)
    }

    /// An index past the end appends.
    pub fn insert(&mut self, index: usize, item: T) {
        let Some(root) = &mut self.0 else {
            self.0 = Some(Arc::new(Node::Leaf(vec![item])));
            return;
        };
        let index = index.min(root.len());
        if let Some(sibling) = Arc::make_mut(root).insert(index, item) {
            let halves = [root.clone(), Arc::new(sibling)];
            *root = Arc::new(Node::Branch(halves.map(|half| (half.len(), half)).into()));
        }
    }

    pub fn push(&mut self, item: T) {
        self.insert(usize::MAX, item);
    }

    pub fn remove(&mut self, index: usize) -> Option<T> {
        let root = self.0.as_mut().filter(|root| index < root.len())?;
        let item = Arc::make_mut(root).remove(index);
        self.0.take_if(|root| root.len() == 0);
        Some(item)
    }

    pub fn retain(&mut self, keep: impl Fn(&T) -> bool) {
        for index in self.positions(|item| !keep(item)).into_iter().rev() {
            self.remove(index);
        }
    }

    /// Changes the elements that are `chosen`, and leaves the rest shared.
    pub fn update_where(&mut self, chosen: impl Fn(&T) -> bool, mut change: impl FnMut(&mut T)) {
        for index in self.positions(chosen) {
            self.get_mut(index).map(&mut change);
        }
    }

    fn positions(&self, chosen: impl Fn(&T) -> bool) -> Vec<usize> {
        let items = self.iter().enumerate();
        let chosen = items.filter(|(_, item)| chosen(item));
        chosen.map(|(index, _)| index).collect()
    }
}

impl<T: Item> List<T> {
    pub fn position(&self, id: &str) -> Option<usize> {
        self.iter().position(|item| item.id() == Some(id))
    }

    pub fn find(&self, id: &str) -> Option<&T> {
        self.iter().find(|item| item.id() == Some(id))
    }

    pub fn ids(&self) -> impl Iterator<Item = &str> {
        self.iter().filter_map(Item::id)
    }

    /// The steps that turn this list into `new`. They are the fewest for the edits that
    /// tools make, and right for any.
    pub fn steps_to<'a>(&'a self, new: &'a Self) -> impl Iterator<Item = Step<'a, T>> {
        let (old_len, new_len) = (self.len(), new.len());
        let (mut from, mut to) = (0, 0);
        std::iter::from_fn(move || {
            let common = self.common_run(from, new, to);
            (from, to) = (from + common, to + common);
            let step = match (self.get(from), new.get(to)) {
                (None, None) => return None,
                (None, Some(item)) => Step::Insert(to, item),
                (Some(gone), None) => Step::Remove(to, gone),
                (Some(was), Some(is)) if was.is_same(is) => Step::Update(to, was, is),
                (Some(was), Some(is)) => {
                    let follows = |item: &T, list: &Self, index: usize| {
                        list.get(index + 1).is_some_and(|next| next.is_same(item))
                    };
                    match (old_len - from).cmp(&(new_len - to)) {
                        _ if follows(is, self, from) => Step::Remove(to, was),
                        _ if follows(was, new, to) => Step::Insert(to, is),
                        std::cmp::Ordering::Greater => Step::Remove(to, was),
                        std::cmp::Ordering::Less => Step::Insert(to, is),
                        std::cmp::Ordering::Equal => Step::Update(to, was, is),
                    }
                }
            };
            from += usize::from(!matches!(step, Step::Insert(..)));
            to += usize::from(!matches!(step, Step::Remove(..)));
            Some(step)
        })
    }
}

impl<'a, T> Step<'a, T> {
    pub fn index(&self) -> usize {
        let (Self::Insert(index, _) | Self::Remove(index, _) | Self::Update(index, ..)) = self;
        *index
    }

    pub fn before(&self) -> Option<&'a T> {
        match self {
            Self::Insert(..) => None,
            Self::Remove(_, item) | Self::Update(_, item, _) => Some(item),
        }
    }

    pub fn after(&self) -> Option<&'a T> {
        match self {
            Self::Remove(..) => None,
            Self::Insert(_, item) | Self::Update(_, _, item) => Some(item),
        }
    }
}

impl<T> Default for List<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T: PartialEq> PartialEq for List<T> {
    fn eq(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Some(ours), Some(theirs)) => {
                Arc::ptr_eq(ours, theirs)
                    || ours.len() == theirs.len() && self.common_run(0, other, 0) == ours.len()
            }
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        }
    }
}

impl<T: Clone> FromIterator<T> for List<T> {
    fn from_iter<I: IntoIterator<Item = T>>(items: I) -> Self {
        let mut items = items.into_iter();
        let leaves = std::iter::repeat_with(|| items.by_ref().take(WIDTH).collect::<Vec<_>>());
        let leaves = leaves.take_while(|leaf| !leaf.is_empty());
        let counted = |node: Node<T>| (node.len(), Arc::new(node));
        let mut level: Vec<_> = leaves.map(Node::Leaf).map(counted).collect();
        while level.len() > 1 {
            let branches = level.chunks(WIDTH).map(|group| Node::Branch(group.into()));
            level = branches.map(counted).collect();
        }
        Self(level.pop().map(|(_, root)| root))
    }
}
