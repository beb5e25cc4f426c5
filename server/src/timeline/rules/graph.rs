//! The rules within a node graph.

use foldhash::HashSet;

use super::{check_count, check_items, dangling};
use crate::timeline::catalog::operators;
use crate::timeline::model::{Edge, Effect, Graph, Node};
use crate::timeline::view::{Checked, Fault, Within};
use crate::timeline::wiring::Wiring;

pub(super) fn check(effect: &Effect) -> Checked {
    let Some(graph) = &effect.operator_graph else {
        return Ok(());
    };
    check_items(None, &graph.nodes, |_, node| check_node(effect, node)).under("nodes")?;
    let wiring = Wiring::new(graph);
    let (mut ids, mut fed) = (HashSet::default(), HashSet::default());
    for (index, edge) in graph.edges.iter().enumerate() {
        let checked = match ids.insert(&edge.id) && fed.insert((&edge.to, &edge.input)) {
            true => check_edge(&wiring, edge),
            false => Err(Fault::new(
                "DUPLICATE_ID",
                "an earlier edge has this id or this input",
            )),
        };
        checked.item(index).under("edges")?;
    }
    if wiring.has_cycle() {
        return Err(
            Fault::new("CYCLE", "these form a cycle; remove one of its edges").under("edges"),
        );
    }
    if let Some(id) = graph
        .layout
        .names()
        .find(|id| wiring.operator(id).is_none())
    {
        return Err(dangling("node", id).under("layout"));
    }
    check_groups(graph, &wiring).under("groups")
}

fn check_node(effect: &Effect, node: &Node) -> Checked {
    let operator = operators::require(&node.operator).under("operator")?;
    for (name, value) in node.constants.iter() {
        let checked = operator
            .param(name)
            .and_then(|param| param.kind.check(value));
        checked.under(name).under("constants")?;
    }
    for slider in node.value_control.iter().chain(&node.exposed) {
        if !operator.is_numeric_value() || slider.min >= slider.max {
            let message = "a slider needs a number or integer node, and a min below its max";
            return Err(Fault::invalid(message));
        }
    }
    if node.exposed.is_some() && !effect.params.contains_key(&node.param_name()) {
        return Err(dangling("parameter", &node.param_name()).under("exposed"));
    }
    let value = node.constants.get("value").and_then(|value| value.as_f64());
    match node.value_control.as_ref().zip(value) {
        Some((slider, value)) => slider.range().check(value).map(drop).under("constants"),
        None => Ok(()),
    }
}

fn check_edge(wiring: &Wiring, edge: &Edge) -> Checked {
    let operator = |id: &str| wiring.operator(id).ok_or_else(|| dangling("node", id));
    let output = operator(&edge.from).under("from")?.output(&edge.output);
    let output = output.ok_or_else(|| dangling("port", &edge.output).under("output"))?;
    let input = operator(&edge.to).under("to")?.input(&edge.input);
    let input = input.ok_or_else(|| dangling("port", &edge.input).under("input"))?;
    if output.signal != input.signal {
        let message = format!(
            "this joins {} to {}; convert it",
            output.signal, input.signal
        );
        return Err(Fault::new("TYPE_MISMATCH", message));
    }
    Ok(())
}

fn check_groups(graph: &Graph, wiring: &Wiring) -> Checked {
    let groups = &graph.groups;
    check_count(groups.len(), 0, 32)?;
    let mut members = HashSet::default();
    check_items(None, groups, |_, group| {
        for id in group.node_ids.iter() {
            wiring.operator(id).ok_or_else(|| dangling("node", id))?;
            if !members.insert(id.clone()) {
                return Err(Fault::invalid("a node is in at most one group").under("nodeIds"));
            }
        }
        let mut parent = group.parent_id.as_ref();
        for _ in 0..groups.len() {
            let Some(id) = parent else { return Ok(()) };
            let found = groups.find(id).ok_or_else(|| dangling("group", id));
            parent = found.under("parentId")?.parent_id.as_ref();
        }
        Err(Fault::new("CYCLE", "this group lies within itself").under("parentId"))
    })
}
