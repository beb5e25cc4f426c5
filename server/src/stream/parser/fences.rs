//! What a fence line means in each context.

use super::{Context, Outside, Parser, Position};
use crate::error::Error;
use crate::stream::fence::Fence;
use crate::stream::{Event, Format};

impl Parser {
    pub(super) fn fence(&mut self, fence: Fence) {
        // Unless it turns out to belong to a block, the line is text like any other.
        self.position = Position::Rest;
        match (&mut self.context, fence.format) {
            (
                Context::Quoted {
                    inner,
                    noted,
                    hides_block,
                    ..
                },
                Some(_),
            ) => {
                (*inner, *noted, *hides_block) = (Some(fence), true, true);
                let message = "a block inside another fence is an example, and was not run";
                self.note("QUOTED_BLOCK", message);
            }
            (Context::Quoted { outer, inner, .. }, None) => match *inner {
                // The example was left open if the fence can only be meant for the outer one.
                Some(example) if fence.mirrors(example) || !fence.closes(*outer) => {
                    inner.take_if(|_| fence.closes(example));
                }
                _ if fence.closes(*outer) => self.context = Context::Prose(Outside::default()),
                _ => {}
            },
            (Context::Thinking { noted, hides_block }, Some(_)) => {
                (*noted, *hides_block) = (true, true);
                self.note("THINKING_BLOCK", "a block inside thinking tags was not run");
            }
            (Context::Thinking { .. }, None) => {}
            (_, Some(format)) => self.open_block(format),

            (Context::Prose(outside), None) if outside.fence_owed && !fence.labelled => {
                let late_fence = (!outside.after_strays).then_some(fence);
                *outside = Outside {
                    late_fence,
                    ..Outside::default()
                };
                self.swallow_fence();
            }
            (
                Context::Prose(Outside {
                    late_fence: Some(late),
                    ..
                }),
                None,
            ) if fence.bare && fence.mirrors(*late) => self.close_block(),
            (Context::Prose(outside), None) if outside.after_strays && fence.bare => {
                *outside = Outside::default();
            }
            (Context::Prose(_), None) => self.quote(fence),
            (Context::Closing, None) if fence.labelled => self.quote(fence),
            (Context::Block { .. }, None) if fence.resembles.is_some() => {
                self.leave_block("another block opens");
                self.quote(fence);
            }
            // These are taken to be part of the broken record.
            (
                Context::Block {
                    recovery: Some(recovery),
                    ..
                },
                None,
            ) if recovery.in_sample || !fence.bare => recovery.in_sample = fence.labelled,
            (Context::Block { .. }, None) => {
                let message = "the block closes without its end record; it counts as complete";
                self.note("MISSING_END", message);
                self.events.push_back(Event::End { complete: true });
                self.close_block();
            }
            (&mut Context::Opening(format), None) => {
                self.skip_block(format, Error::invalid("EMPTY_BLOCK", "the block is empty"));
                self.close_block();
            }
            (Context::Closing | Context::SkippedBlock, None) => self.close_block(),
        }
    }

    fn quote(&mut self, outer: Fence) {
        self.context = Context::Quoted {
            outer,
            inner: None,
            noted: false,
            hides_block: false,
        };
    }

    fn open_block(&mut self, format: Format) {
        self.leave_block("another block opens");
        self.blocks = self.blocks.saturating_add(1);
        self.context = Context::Opening(format);
        self.swallow_fence();
    }

    fn close_block(&mut self) {
        self.context = Context::Prose(Outside::default());
        self.swallow_fence();
    }

    fn swallow_fence(&mut self) {
        self.prose.drop_indent();
        self.position = Position::FenceRest;
    }

    /// At the end of the text: a block is no example or thought if what hid it was never closed.
    pub(super) fn report_hidden_block(&mut self) {
        let (reason, opener) = match self.context {
            Context::Quoted {
                hides_block: true, ..
            } => ("UNCLOSED_FENCE", "fence"),
            Context::Thinking {
                hides_block: true, ..
            } => ("UNCLOSED_THINKING", "thinking tag"),
            _ => return,
        };
        let message = format!(
            "an earlier {opener} was never closed, so no block after it was run; close it first"
        );
        self.fatal(Error::invalid(reason, message));
    }

    /// Ends a block that is still open, since `cause` comes before its `end`.
    pub(super) fn leave_block(&mut self, cause: &str) {
        let last_seq = match &self.context {
            Context::Block { block, .. } => Some(block.last_seq()),
            _ => None,
        };
        let running = last_seq.is_some();
        if running || matches!(self.context, Context::Opening(_)) {
            let missing = match last_seq {
                Some(seq @ 1..) => format!("all after record {seq} is"),
                _ => "its records are".to_owned(),
            };
            let block = self.blocks;
            let message =
                format!("{cause} before the end record of block {block}, so {missing} missing");
            self.fatal(Error::invalid("UNFINISHED_BLOCK", message));
        }
        if running {
            self.events.push_back(Event::End { complete: false });
        }
        self.context = Context::Prose(Outside::default());
    }

    /// Gives up a block that has no good `begin`.
    pub(super) fn skip_block(&mut self, format: Format, cause: Error) {
        let (name, begin) = (format.name(), format.sample_begin());
        let message = format!("{cause}. The block was skipped; {name} starts like {begin}");
        self.fatal(Error::invalid(cause.reason(), message));
        self.context = Context::SkippedBlock;
    }
}
