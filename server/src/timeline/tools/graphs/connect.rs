//! Joining two nodes: inferring ports, inserting a converter, or changing variants.

use compact_str::format_compact;

use super::*;
use crate::timeline::catalog::operators::{Port, converter};
use crate::timeline::wiring::gained_cycle;

/// One end of a connection: a node, and the ports that it may use.
pub struct End<'a> {
    pub node: &'a str,
    operator: &'static Operator,
    ports: Vec<Port>,
}

impl<'a> End<'a> {
    pub fn new(graph: &Graph, node: &'a str) -> Checked<Self> {
        Ok(Self {
            node,
            operator: operator_of(graph, node)?,
            ports: Vec::new(),
        })
    }

    pub fn at_output(self, name: Option<&str>) -> Checked<Self> {
        let all = &self.operator.outputs;
        self.among(all, "output", name)
    }

    pub fn at_input(self, name: Option<&str>) -> Checked<Self> {
        let all = &self.operator.inputs;
        self.among(all, "input", name)
    }

    fn among(mut self, all: &[Port], what: &str, name: Option<&str>) -> Checked<Self> {
        let named = |port: &Port| name.is_none_or(|name| port.name == name);
        self.ports = all.iter().copied().filter(named).collect();
        if self.ports.is_empty() {
            let (what, known) = (
                format!("{} {what}", self.operator.id),
                all.iter().map(|p| p.name),
            );
            return Err(Fault::unknown(
                "UNKNOWN_PORT",
                &what,
                name.unwrap_or_default(),
                known,
            ));
        }
        Ok(self)
    }

    fn describe(&self) -> String {
        let ports = self
            .ports
            .iter()
            .map(|port| format!("{}: {}", port.name, port.signal));
        format!(
            "{} ({})",
            quoted(self.node),
            ports.collect::<Vec<_>>().join(", ")
        )
    }
}

fn only<T>(mut items: impl Iterator<Item = T>) -> Option<T> {
    items.next().filter(|_| items.next().is_none())
}

pub fn is_fed(graph: &Graph, node: &str, input: &str) -> bool {
    let mut edges = graph.edges.iter();
    edges.any(|edge| edge.to == node && edge.input == input)
}

fn choose_ports(graph: &Graph, from: &End, to: &End) -> Option<(Port, Port)> {
    let fit = |input: Port| {
        let outputs = from.ports.iter().copied();
        let equal = outputs.clone().find(|output| output.signal == input.signal);
        let convertible = outputs.filter(|output| converter(output.signal, input.signal).is_some());
        Some((equal.or_else(|| only(convertible))?, input))
    };
    let is_fed = |port: &Port| is_fed(graph, to.node, port.name);
    let (fed, free): (Vec<_>, Vec<_>) = to.ports.iter().copied().partition(is_fed);
    let forced = || only(from.ports.iter().copied()).zip(only(to.ports.iter().copied()));
    (free.into_iter().find_map(fit))
        .or_else(|| only(fed.into_iter().filter_map(fit)))
        .or_else(forced)
}

/// Replaces whatever fed that input.
pub fn join(graph: &mut Graph, edge: Edge) {
    let same_input = |other: &Edge| other.to == edge.to && other.input == edge.input;
    let same_output = |other: &Edge| other.from == edge.from && other.output == edge.output;
    if !graph
        .edges
        .iter()
        .any(|other| same_input(other) && same_output(other))
    {
        graph.edges.retain(|other| !same_input(other));
        graph.edges.push(edge);
    }
}

pub fn connect(graph: &mut Graph, from: &End, to: &End) -> Checked<Reply> {
    let mismatch = |fix: &str| {
        let message = format!(
            "cannot connect {} to {}; {fix}",
            from.describe(),
            to.describe()
        );
        Fault::new("TYPE_MISMATCH", message)
    };
    let ports = choose_ports(graph, from, to);
    let (output, input) =
        ports.ok_or_else(|| mismatch("name both ports, or convert the signal"))?;
    let (source, target) = ([from.node, output.name], [to.node, input.name]);
    let mut reply = reply! { "from": &*source.join("."), "to": &*target.join(".") };
    let differs = output.signal != input.signal;
    let conversion = differs
        .then(|| converter(output.signal, input.signal))
        .flatten();
    if let Some(operator) = conversion {
        let id = insert_converter(graph, operator, from.node, to.node);
        join(graph, Edge::new(source, [&id, operator.inputs[0].name]));
        join(graph, Edge::new([&id, operator.outputs[0].name], target));
        let inserted = reply! { "nodeId": &*id, "operatorId": operator.id };
        reply = reply
            .with("nodeId", &*id)
            .with("insertedConversion", inserted);
    } else {
        join(graph, Edge::new(source, target));
    }
    if gained_cycle(graph, |node| node == to.node) {
        let message = format!("{} would feed itself; use another source", quoted(to.node));
        return Err(Fault::new("CYCLE", message));
    }
    if differs && conversion.is_none() {
        let changes = Wiring::new(graph).retype(&Edge::new(source, target));
        for (index, variant) in changes.ok_or_else(|| mismatch("add a node that converts it"))? {
            let node = graph.nodes.get_mut(index);
            node.into_iter()
                .for_each(|node| node.operator = variant.id.into());
        }
    }
    Ok(reply)
}

fn insert_converter(graph: &mut Graph, operator: &Operator, from: &str, to: &str) -> Id {
    let stem = format_compact!(
        "{from}-{}",
        operator.id.rsplit('.').next().unwrap_or_default()
    );
    let taken: foldhash::HashSet<_> = graph.nodes.ids().collect();
    let mut names = (1..).map(|n| match n {
        1 => stem.clone(),
        _ => format_compact!("{stem}-{n}"),
    });
    let id = names.find(|id| !taken.contains(&**id)).unwrap_or_default();
    let [a, b] = [from, to].map(|node| nodes::position_of(graph, node));
    nodes::insert(
        graph,
        &id,
        operator,
        [0, 1].map(|i| f64::midpoint(a[i], b[i]).round()),
    );
    id
}
