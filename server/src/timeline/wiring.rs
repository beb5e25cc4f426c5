//! Questions about a node graph as a whole: cycles, completeness, and types that fit.
//!
//! Invariant: nothing here recurses, so no graph is too deep.

use foldhash::{HashMap, HashSet};

use super::catalog::operators::{self, OUTPUT, Operator};
use super::model::{Edge, Graph, Node};
use crate::error::quoted;

/// Whether a graph that had no cycle has one since edges were led into the `fed` nodes.
pub(super) fn gained_cycle(graph: &Graph, fed: impl Fn(&str) -> bool) -> bool {
    // Graphs mostly grow by nodes that feed nothing yet.
    graph.edges.iter().any(|edge| fed(&edge.from)) && Wiring::new(graph).has_cycle()
}

/// A graph with its nodes numbered, and for each the edges that meet it.
pub(super) struct Wiring<'a> {
    nodes: Vec<&'a Node>,
    numbers: HashMap<&'a str, usize>,
    /// Each edge with the numbers of its ends.
    edges: Vec<Vec<(&'a Edge, usize, usize)>>,
}

impl<'a> Wiring<'a> {
    /// Edges with an end missing are left out.
    pub(super) fn new(graph: &'a Graph) -> Self {
        let nodes: Vec<_> = graph.nodes.iter().collect();
        let ids = nodes.iter().map(|node| node.id.as_str());
        let numbers: HashMap<_, _> = ids.zip(0..).collect();
        let mut edges = vec![Vec::new(); nodes.len()];
        for edge in graph.edges.iter() {
            if let (Some(&from), Some(&to)) = (numbers.get(&*edge.from), numbers.get(&*edge.to)) {
                edges[from].push((edge, from, to));
                if to != from {
                    edges[to].push((edge, from, to));
                }
            }
        }
        Self {
            nodes,
            numbers,
            edges,
        }
    }

    fn incoming(&self, node: usize) -> impl Iterator<Item = &(&'a Edge, usize, usize)> {
        self.edges[node]
            .iter()
            .filter(move |(_, _, to)| *to == node)
    }

    fn has_cycle(&self) -> bool {
        let all = 0..self.nodes.len();
        let mut waiting: Vec<_> = all
            .clone()
            .map(|node| self.incoming(node).count())
            .collect();
        let mut ready: Vec<_> = all.filter(|node| waiting[*node] == 0).collect();
        while let Some(node) = ready.pop() {
            for (_, _, to) in self.edges[node].iter().filter(|(_, from, _)| *from == node) {
                waiting[*to] -= 1;
                ready.extend((waiting[*to] == 0).then_some(*to));
            }
        }
        waiting.iter().any(|inputs| *inputs > 0)
    }

    /// The nodes that `next` leads to from `first`, nearest first.
    fn reach<I: Iterator<Item = usize>>(first: &[usize], next: impl Fn(usize) -> I) -> Vec<usize> {
        let mut found = first.to_vec();
        let mut seen: HashSet<_> = first.iter().copied().collect();
        let mut done = 0;
        while let Some(&node) = found.get(done) {
            found.extend(next(node).filter(|other| seen.insert(*other)));
            done += 1;
        }
        found
    }

    /// Why the graph computes no image, if it does not.
    pub(super) fn incomplete(&self) -> Option<String> {
        let outputs = (0..self.nodes.len()).filter(|node| self.nodes[*node].operator == OUTPUT);
        let outputs: Vec<_> = outputs.collect();
        if outputs.len() != 1 {
            return Some(format!(
                "the graph has {} output nodes, and needs one",
                outputs.len()
            ));
        }
        let upstream = Self::reach(&outputs, |node| {
            self.incoming(node).map(|(_, from, _)| *from)
        });
        upstream.into_iter().find_map(|node| {
            let Node { id, operator, .. } = self.nodes[node];
            let mut inputs = operators::find(operator)?.inputs.iter().map(|it| it.name);
            let input = inputs.find(|name| self.incoming(node).all(|(it, ..)| it.input != name))?;
            Some(format!(
                "the input \"{input}\" of the node {} is not connected",
                quoted(id)
            ))
        })
    }

    /// For the nodes that must change, the variants that make every edge fit, `edge` among
    /// them. Its source keeps its variant if it can, and then each node, nearest first.
    pub(super) fn retype(&self, edge: &Edge) -> Option<Vec<(usize, &'static Operator)>> {
        let ends = [
            *self.numbers.get(&*edge.from)?,
            *self.numbers.get(&*edge.to)?,
        ];
        let variants = |node: &&Node| operators::find(&node.operator).map(Operator::variants);
        let variants: Vec<_> = self.nodes.iter().map(variants).collect::<Option<_>>()?;
        let neighbours = |node: usize| {
            let edges = self.edges[node].iter();
            let others = edges.map(move |(_, from, to)| from + to - node);
            others.filter(|other| variants[*other].len() > 1)
        };
        // Bit n of a node's choices says that it may take its nth variant.
        let mut choices: Vec<u16> = variants.iter().map(|all| (1 << all.len()) - 1).collect();
        let affected = Self::reach(&ends, neighbours);
        self.narrow(&variants, &mut choices, affected.clone())?;
        for &node in &affected {
            let open = choices[node];
            if open.is_power_of_two() {
                continue;
            }
            let options = (0..u16::BITS)
                .map(|n| open & 1 << n)
                .filter(|bit| *bit != 0);
            let mut attempts = options.filter_map(|option| {
                let mut attempt = choices.clone();
                attempt[node] = option;
                self.narrow(&variants, &mut attempt, vec![node])
                    .map(|()| attempt)
            });
            choices = attempts.next()?;
        }
        let changed = affected.into_iter().filter(|node| choices[*node] != 1);
        Some(
            changed
                .map(|n| (n, variants[n][choices[n].ilog2() as usize]))
                .collect(),
        )
    }

    /// Strikes out the choices that no choice of a neighbour fits. Fails if a node has none left.
    fn narrow(
        &self,
        variants: &[Vec<&'static Operator>],
        choices: &mut [u16],
        mut changed: Vec<usize>,
    ) -> Option<()> {
        while let Some(node) = changed.pop() {
            for &(edge, from, to) in &self.edges[node] {
                let open = |node: usize| {
                    let all = variants[node]
                        .iter()
                        .zip(0..)
                        .map(|(op, n)| (*op, 1_u16 << n));
                    let bits = choices[node];
                    all.filter(move |(_, bit)| bits & bit != 0)
                };
                let mut fitting = [0, 0];
                for (source, a) in open(from) {
                    for (target, b) in open(to) {
                        let ports = source.output(&edge.output).zip(target.input(&edge.input));
                        if ports.is_some_and(|(out, into)| out.signal == into.signal) {
                            fitting = [fitting[0] | a, fitting[1] | b];
                        }
                    }
                }
                for (end, bits) in [from, to].into_iter().zip(fitting) {
                    if bits == 0 {
                        return None;
                    }
                    changed.extend(
                        (std::mem::replace(&mut choices[end], bits) != bits).then_some(end),
                    );
                }
            }
        }
        Some(())
    }
}
