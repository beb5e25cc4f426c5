//! The rules within a node graph.

use std::cell::LazyCell;

use foldhash::{HashMap, HashSet};

use super::{check_count, check_items, dangling};
use crate::timeline::catalog::operators::{self, Operator};
use crate::timeline::model::{Edge, Effect, Graph, Node};
use crate::timeline::view::{Checked, Fault, Within, changed_entries};
use crate::timeline::wiring::gained_cycle;

/// Finds the operator of the node with an id.
type Lookup<'a> = &'a dyn Fn(&str) -> Checked<&'static Operator>;

pub(super) fn check(old: Option<&Effect>, effect: &Effect) -> Checked {
    let Some(graph) = &effect.operator_graph else {
        return Ok(());
    };
    let blank = Graph::default();
    let old = old.and_then(|old| still_sound(old, effect));
    let old = old.unwrap_or(&blank);
    let nodes = check_items(Some(&old.nodes), &graph.nodes, |_, it| {
        check_node(effect, it)
    });
    nodes.under("nodes")?;

    let by_id = LazyCell::new(|| {
        let mut by_id = HashMap::default();
        by_id.reserve(graph.nodes.len());
        by_id.extend(graph.nodes.iter().map(|node| (&*node.id, &node.operator)));
        by_id
    });
    let operator =
        |id: &str| operators::require(by_id.get(id).ok_or_else(|| dangling("node", id))?);
    check_edges(old, graph, &operator).under("edges")?;
    for (id, _, place) in changed_entries(&old.layout, &graph.layout) {
        place.map(|_| operator(id)).transpose().under("layout")?;
    }
    if old.groups != graph.groups {
        check_groups(graph, &operator).under("groups")?;
    }
    Ok(())
}

/// The old graph, unless a node, an operator or a parameter that its parts rely on has gone.
fn still_sound<'a>(old: &'a Effect, new: &Effect) -> Option<&'a Graph> {
    let (was, is) = (old.operator_graph.as_ref()?, new.operator_graph.as_ref()?);
    let kept_nodes = was.nodes.steps_to(&is.nodes).all(|step| {
        let [was, is] = [step.before(), step.after()].map(|it| Some((&it?.id, &it?.operator)));
        was.is_none() || was == is
    });
    let kept_params = changed_entries(&old.params, &new.params).all(|(.., is)| is.is_some());
    (kept_nodes && kept_params).then_some(was)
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

fn check_edges(old: &Graph, graph: &Graph, operator: Lookup) -> Checked {
    let steps = old.edges.steps_to(&graph.edges);
    let fresh = Vec::from_iter(steps.filter_map(|step| step.after()));
    if fresh.is_empty() {
        return Ok(());
    }
    // Only an edge that shares an id or a target with a fresh one can clash.
    let fresh_ids = HashSet::from_iter(fresh.iter().map(|edge| &*edge.id));
    let targets = HashSet::from_iter(fresh.iter().map(|edge| &*edge.to));
    let (mut ids, mut fed) = (HashSet::default(), HashSet::default());
    for (index, edge) in graph.edges.iter().enumerate() {
        if !fresh_ids.contains(&*edge.id) && !targets.contains(&*edge.to) {
            continue;
        }
        let checked = match ids.insert(&edge.id) && fed.insert((&edge.to, &edge.input)) {
            true => check_edge(operator, edge),
            false => Err(Fault::new(
                "DUPLICATE_ID",
                "an earlier edge has this id or this input",
            )),
        };
        checked.item(index)?;
    }
    if gained_cycle(graph, |node| targets.contains(node)) {
        return Err(Fault::new(
            "CYCLE",
            "these form a cycle; remove one of its edges",
        ));
    }
    Ok(())
}

fn check_edge(operator: Lookup, edge: &Edge) -> Checked {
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

fn check_groups(graph: &Graph, operator: Lookup) -> Checked {
    let groups = &graph.groups;
    check_count(groups.len(), 0, 32)?;
    let mut members = HashSet::default();
    check_items(None, groups, |_, group| {
        for id in group.node_ids.iter() {
            operator(id)?;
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
