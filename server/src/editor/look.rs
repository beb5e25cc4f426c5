//! Calling a tool without leaving a trace, for a caller that may only read.

use super::compositions::Site;
use super::tools::{self, Action, Call};
use super::{Answer, Editor, Scope};
use crate::document::{Json, to_text};
use crate::error::Result;
use crate::store::{Caller, blocking};

/// Whether the tool of this name changes nothing.
pub fn only_reads(tool: &str) -> bool {
    matches!(
        tool,
        "getStreamProtocol"
            | "getTimelineState"
            | "listScenes"
            | "renderFrame"
            | "scene_get"
            | "scene_list"
    )
}

impl Editor {
    /// As [`call`](Self::call), for a tool that [`only_reads`]. The answer is not remembered,
    /// and takes no feedback from its agent.
    pub async fn look(&self, scope: Scope, tool: &str, args: Json) -> Result<Answer> {
        let scope = scope.settled()?;
        let tool = tools::permitted(tool, None, &scope.allowed_tools)?;
        let turn = self.store.look(&scope.session_id).await?;
        let mut scratch = turn.scratch();
        let revision = scratch.state().revision();
        turn.finish(Ok(())).await?;
        let answer = match tool.action {
            Action::Request(request) => {
                request(self.clone(), scope, Caller::new("", None)?, args).await?
            }
            Action::Change(change) => {
                let run = move || {
                    let call = Call {
                        session_id: &scope.session_id,
                        site: Site {
                            playhead: scope.playhead,
                            ..Site::of(&scope.composition_id)
                        },
                        node_block: None,
                    };
                    let done = scratch.transact("", |it| change.run(it, call, &args))?;
                    Ok(to_text(&done.result))
                };
                Answer {
                    result: blocking(run).await?,
                    ..Answer::default()
                }
            }
        };
        Ok(Answer {
            revision: revision.max(answer.revision),
            ..answer
        })
    }
}
