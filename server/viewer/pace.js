// Keeps work in step with the screen, the server and the user, however fast changes come.

/**
 * A function that has `draw` run once before the next frame. After a slow drawing, frames are
 * left free, so that the page still answers its user.
 * @param {() => void} draw
 */
export function oncePerFrame(draw) {
  let asked = false;
  let restUntil = 0;
  const run = () => {
    const start = performance.now();
    if (start < restUntil) return void requestAnimationFrame(run);
    asked = false;
    draw();
    const took = performance.now() - start;
    restUntil = took > 12 ? start + 3 * took : 0;
  };
  return () => {
    if (!asked) requestAnimationFrame(run);
    asked = true;
  };
}

/**
 * A function that has `job` run, at most `limit` at once. Calls made meanwhile become one more run.
 * @param {() => Promise<void>} job
 */
export function coalesced(job, limit = 1) {
  let running = 0;
  let wanted = false;
  return async () => {
    wanted = true;
    while (wanted && running < limit) {
      wanted = false;
      running += 1;
      await job().finally(() => (running -= 1));
    }
  };
}

/** @param {number} milliseconds */
export function sleep(milliseconds) {
  return new Promise((resolve) => setTimeout(resolve, milliseconds));
}

/** How long after the user's last move a view again scrolls to changes by itself. */
const LEFT_ALONE_MS = 8000;

/**
 * A function that says whether the user has left an element alone for a while.
 * @param {HTMLElement} element
 */
export function leftAlone(element) {
  let usedAt = -Infinity;
  for (const type of ["wheel", "pointerdown", "keydown"]) {
    element.addEventListener(type, () => (usedAt = performance.now()), {
      passive: true,
      capture: true,
    });
  }
  return () => performance.now() - usedAt > LEFT_ALONE_MS;
}
