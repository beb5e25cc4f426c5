//! Adding, changing, grouping and removing nodes.

use compact_str::format_compact;
use foldhash::HashSet;

use super::connect::{End, connect, is_fed, join};
use super::*;
use crate::timeline::rules::check_count;

pub fn insert(graph: &mut Graph, id: &str, operator: &Operator, position: [f64; 2]) {
    let mut node = Node::default();
    (node.id, node.operator) = (id.into(), operator.id.into());
    for param in &operator.params {
        node.constants
            .insert(param.name.into(), param.default.clone());
    }
    graph.nodes.push(node);
    graph.layout.insert(id.into(), position.into());
}

pub fn position_of(graph: &Graph, node: &str) -> [f64; 2] {
    graph.layout.get(node).map_or([0.0; 2], Point::xy)
}

/// To the right of its sources, below any node that is in the way.
fn free_position(graph: &Graph, sources: &[Source]) -> [f64; 2] {
    if sources.is_empty() {
        return [300.0, 180.0 * graph.nodes.len() as f64];
    }
    let places = sources
        .iter()
        .map(|source| position_of(graph, &source.node));
    let x = places.clone().map(|[x, _]| x).fold(f64::MIN, f64::max) + 280.0;
    let mut y = (places.map(|[_, y]| y).sum::<f64>() / sources.len() as f64).round();
    let column = graph
        .layout
        .values()
        .filter(|other| (other.x.0 - x).abs() < 220.0);
    let mut column: Vec<_> = column.map(|other| other.y.0).collect();
    column.sort_by(f64::total_cmp);
    for other in column {
        while (other - y).abs() < 150.0 {
            y += 160.0;
        }
    }
    [x, y]
}

/// One of the `inputs` of a new node.
struct Source {
    node: Id,
    output: Option<Str>,
    input: Option<Str>,
}

fn sources(graph: &Graph, inputs: Option<Inputs>) -> Checked<Vec<Source>> {
    let given: Vec<_> = match inputs {
        None => return Ok(Vec::new()),
        Some(Inputs::Inferred(all)) => all.into_iter().map(|from| (None, from)).collect(),
        Some(Inputs::ByPort(all)) => {
            (all.0.into_iter().map(|(to, from)| (Some(to), from))).collect()
        }
    };
    check_count(given.len(), 1, 16)?;
    let sources = given.into_iter().map(|(input, from)| {
        // A node that was named with dots is found before its name is read as a port.
        let is_node = graph.nodes.find(&node_name(&from)).is_some();
        let (node, output) = match from.rsplit_once('.').filter(|_| !is_node) {
            Some((node, port)) => (node_name(node), Some(port.into())),
            None => (node_name(&from), None),
        };
        operator_of(graph, &node).map(|_| Source {
            node,
            output,
            input,
        })
    });
    sources.collect()
}

fn check_new_id(graph: &Graph, id: &str) -> Checked {
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-".contains(c);
    if !id.starts_with(|c: char| c.is_ascii_alphabetic())
        || !id.chars().all(is_plain)
        || id.len() > 200
    {
        let message = "expected a letter, then up to 199 letters, digits, \"_\" or \"-\"";
        return Err(Fault::new("INVALID_ID", message));
    }
    match graph.nodes.find(id) {
        Some(_) => Err(Fault::new(
            "DUPLICATE_ID",
            "a node has this id; choose another",
        )),
        None => Ok(()),
    }
}

impl Editor<'_> {
    pub fn add(&mut self, tx: &Transaction, args: &mut EditOperatorGraph) -> Checked<Reply> {
        let operator = required(args.operator_id.as_ref(), "operatorId")?;
        let operator = operators::require(operator).under("operatorId")?;
        if operator.id == OUTPUT {
            let message = "a graph has one output; connect to the node \"output\"";
            return Err(Fault::invalid(message).under("operatorId"));
        }
        let id = args.node_id.clone().unwrap_or_else(|| tx.new_id("node"));
        check_new_id(self.graph, &id).under("nodeId")?;
        let sources = sources(self.graph, args.inputs.take()).under("inputs")?;
        let position = args.position.map(|given| Point::from(given).xy());
        let position = position.unwrap_or_else(|| free_position(self.graph, &sources));
        insert(self.graph, &id, operator, position);
        if args.node_id.is_none() {
            self.imitate_sibling(&id, operator);
        }
        self.set_up_value(&id, args)?;
        let mut connected = Vec::new();
        for source in &sources {
            let from = End::new(self.graph, &source.node)?.at_output(source.output.as_deref());
            let to = End::new(self.graph, &id)?.at_input(source.input.as_deref());
            let (from, to) = (from.under("inputs")?, to.under("inputs")?);
            connected.push(connect(self.graph, &from, &to).under("inputs")?);
        }
        let prefix = if operator.compound && args.node_id.is_none() {
            "@compound-"
        } else {
            ""
        };
        let inputs = operator_of(self.graph, &id)?
            .inputs
            .iter()
            .map(|it| it.name);
        Ok(reply! {
            "nodeId": &*format!("{prefix}{id}"), "connected": list(connected),
            "openInputs": list(inputs.filter(|input| !is_fed(self.graph, &id, input))),
        })
    }

    /// Gives a node the incoming edges and the group of the first one with its operator.
    fn imitate_sibling(&mut self, id: &Id, operator: &Operator) {
        let Graph { nodes, edges, .. } = self.graph.clone();
        let Some(sibling) = nodes
            .iter()
            .find(|n| n.operator == operator.id && n.id != *id)
        else {
            return;
        };
        for edge in edges.iter().filter(|edge| edge.to == sibling.id) {
            join(
                self.graph,
                Edge::new([&edge.from, &edge.output], [id, &edge.input]),
            );
        }
        let holds_sibling = |group: &Group| group.node_ids.iter().any(|id| *id == sibling.id);
        (self.graph.groups).update_where(holds_sibling, |group| group.node_ids.push(id.clone()));
    }

    fn set_up_value(&mut self, id: &Id, args: &mut EditOperatorGraph) -> Checked {
        let exposed = args.exposed == Some(true);
        let has_slider = args.min.is_some() || args.max.is_some() || args.step.is_some();
        if exposed {
            self.expose(id, true, &args.label)?;
        }
        let label = self
            .node(id)?
            .exposed
            .as_ref()
            .map_or(id, |slider| &slider.label);
        let label: Str = label.chars().take(80).collect();
        let slider = has_slider.then(|| args.slider(&label)).transpose()?;
        // An exposed value starts out bounded, so its slider must be in place before it is set.
        let (early, late) = if exposed {
            (slider, None)
        } else {
            (None, slider)
        };
        early.map_or(Ok(()), |slider| self.set_slider(id, slider))?;
        for (name, value) in args.params.take().into_iter().flat_map(|params| params.0) {
            let set = value.map_or(Ok(()), |value| self.set(id, &name, value));
            set.under(&name).under("params")?;
        }
        late.map_or(Ok(()), |slider| self.set_slider(id, slider))
    }

    fn node(&mut self, id: &str) -> Checked<&mut Node> {
        item_mut(&mut self.graph.nodes, "node", id)
    }

    /// A number or integer node, the parameters of its effect, and its value.
    fn numeric(&mut self, id: &str) -> Checked<(&mut Node, &mut Table<Scalar>, f64)> {
        if !operator_of(self.graph, id)?.is_numeric_value() {
            let message =
                "only values.number and values.integer nodes have a slider or are exposed";
            return Err(Fault::invalid(message).under("nodeId"));
        }
        let node = item_mut(&mut self.graph.nodes, "node", id)?;
        let value = match node.exposed {
            Some(_) => self.params.get(&node.param_name()),
            None => node.constants.get("value"),
        };
        let value = value.and_then(Scalar::as_f64).unwrap_or(1.0);
        Ok((node, self.params, value))
    }

    pub fn set(&mut self, id: &str, name: &str, mut value: Scalar) -> Checked {
        let operator = operator_of(self.graph, id)?;
        operator.param(name)?.kind.check(&value)?;
        let node = item_mut(&mut self.graph.nodes, "node", id)?;
        if let Scalar::Number(number) = &mut value {
            if operator.id == "values.integer" {
                *number = number.trunc() + 0.0;
            }
            if let Some(slider) = node.exposed.as_ref().or(node.value_control.as_ref()) {
                slider.range().check(*number)?;
            }
        }
        match node.exposed {
            Some(_) => self.params.insert(node.param_name(), value),
            None => node.constants.insert(name.into(), value),
        };
        Ok(())
    }

    pub fn set_slider(&mut self, id: &str, slider: Slider) -> Checked {
        let (node, params, value) = self.numeric(id)?;
        if node.exposed.is_some() {
            params.insert(
                node.param_name(),
                Scalar::Number(slider.range().nearest(value)),
            );
            node.exposed = Some(slider);
        } else if slider.range().holds(value) {
            node.value_control = Some(slider);
        } else {
            let message = format!("the node's value, {value}, must lie between min and max");
            let culprit = if value < slider.min.0 { "min" } else { "max" };
            return Err(Fault::new("OUT_OF_RANGE", message).under(culprit));
        }
        Ok(())
    }

    pub fn expose(&mut self, id: &str, exposed: bool, label: &Option<Str>) -> Checked {
        let sliders = self
            .graph
            .nodes
            .iter()
            .filter_map(|node| node.exposed.as_ref());
        let taken: HashSet<_> = sliders.map(|slider| slider.label.clone()).collect();
        let mut labels = (1..).map(|n| format_compact!("Value {n}"));
        let (node, params, value) = self.numeric(id)?;
        let known = node.exposed.take().or(node.value_control.take());
        params.remove(&node.param_name());
        if !exposed {
            node.constants.insert("value".into(), Scalar::Number(value));
            node.value_control = known.filter(|slider| slider.step.is_some());
            return Ok(());
        }
        let mut slider = known.unwrap_or_else(|| Slider {
            label: labels
                .find(|label| !taken.contains(label))
                .unwrap_or_default(),
            min: Real(value.min(-30.0)),
            max: Real(value.max(30.0)),
            step: None,
        });
        slider.label = name_or(label, &slider.label, 80).under("label")?;
        node.constants.remove("value");
        params.insert(node.param_name(), Scalar::Number(value));
        node.exposed = Some(slider);
        Ok(())
    }

    pub fn remove(&mut self, id: &str) -> Checked {
        let node = self.node(id)?.clone();
        if id == FRAME_NODE || node.operator == OUTPUT {
            return Err(Fault::invalid("a graph keeps its frame and its output"));
        }
        if node.exposed.is_some() {
            self.params.remove(&node.param_name());
        }
        self.graph.nodes.retain(|node| node.id != id);
        self.graph
            .edges
            .retain(|edge| edge.from != id && edge.to != id);
        self.graph.layout.remove(id);
        self.ungroup(|member| member == id);
        self.drop_empty_groups();
        Ok(())
    }

    fn ungroup(&mut self, leaves: impl Fn(&Id) -> bool) {
        let groups = &mut self.graph.groups;
        groups.update_where(|_| true, |group| group.node_ids.retain(|id| !leaves(id)));
    }

    fn drop_empty_groups(&mut self) {
        let all = self.graph.groups.clone();
        let is_parent = |id: &Id| all.iter().any(|group| group.parent_id.as_ref() == Some(id));
        (self.graph.groups).retain(|group| !group.node_ids.is_empty() || is_parent(&group.id));
    }

    pub fn group(&mut self, tx: &Transaction, args: &EditOperatorGraph) -> Checked<Reply> {
        let given = required(args.node_ids.as_ref(), "nodeIds")?;
        check_count(given.len(), 1, 10_000).under("nodeIds")?;
        required(args.label.as_ref(), "label")?;
        let mut members = HashSet::default();
        let mut group = Group {
            id: tx.new_id("group"),
            label: name_or(&args.label, "", 200).under("label")?,
            ..Group::default()
        };
        for (index, id) in given
            .iter()
            .enumerate()
            .filter(|(_, id)| members.insert(*id))
        {
            operator_of(self.graph, id).item(index).under("nodeIds")?;
            group.node_ids.push(id.clone());
        }
        let holds_all = |old: &&Group| {
            old.node_ids
                .iter()
                .filter(|id| members.contains(id))
                .count()
                == members.len()
        };
        group.parent_id = self
            .graph
            .groups
            .iter()
            .find(holds_all)
            .map(|old| old.id.clone());
        let reply = reply! {
            "groupId": &*group.id, "label": &*group.label,
            "members": list(group.node_ids.iter().map(Id::as_str)),
        };
        self.ungroup(|id| members.contains(id));
        self.graph.groups.push(group);
        self.drop_empty_groups();
        check_count(self.graph.groups.len(), 0, 32)
            .under("action")
            .map(|()| reply)
    }
}
