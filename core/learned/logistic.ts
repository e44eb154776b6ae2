/** Sparse rows: those of example `i` are `columns` and `values` from `starts[i]`. Column 0 is the intercept's. */
export interface Examples {
  width: number;
  starts: Uint32Array;
  columns: Uint32Array;
  values: Float64Array;
  /** 1 or 0. */
  targets: Uint8Array;
}

const REMEMBERED_STEPS = 8;
const MOST_STEPS = 200;
/** The relative tolerance on the loss. The threshold is set afterwards, so the weights need not be exact. */
const TOLERANCE = 1e-6;
/** Enough to keep the intercept finite when every label is the same. */
const INTERCEPT_PENALTY = 0.01;

function dot(a: Float64Array, b: Float64Array): number {
  let sum = 0;
  for (let at = 0; at < a.length; at++) sum += (a[at] as number) * (b[at] as number);
  return sum;
}

function addScaled(to: Float64Array, factor: number, added: Float64Array): Float64Array {
  for (let at = 0; at < to.length; at++) to[at] = (to[at] as number) + factor * (added[at] as number);
  return to;
}

/** The log loss of the examples in `rows`. Its gradient is added to `gradient`. */
export function logLoss(examples: Examples, rows: Uint32Array, weights: Float64Array, gradient?: Float64Array): number {
  const { starts, columns, values, targets } = examples;
  let loss = 0;
  for (const row of rows) {
    const [start, end] = [starts[row] as number, starts[row + 1] as number];
    let logOdds = 0;
    for (let at = start; at < end; at++) logOdds += (weights[columns[at] as number] as number) * (values[at] as number);
    const target = targets[row] as number;
    const odds = Math.exp(-Math.abs(logOdds));
    loss += Math.log1p(odds) + Math.max(logOdds, 0) - target * logOdds;
    if (!gradient) continue;
    const error = (logOdds > 0 ? 1 : odds) / (1 + odds) - target;
    for (let at = start; at < end; at++) {
      const column = columns[at] as number;
      gradient[column] = (gradient[column] as number) + error * (values[at] as number);
    }
  }
  return loss;
}

/** A step, and how it changed the gradient. */
interface Step {
  moved: Float64Array;
  change: Float64Array;
  curvature: number;
}

/** The two-loop recursion. `scales` stands in for the inverse Hessian's diagonal. */
function descent(gradient: Float64Array, steps: Step[], scales: Float64Array): Float64Array {
  let direction = gradient.map((slope) => -slope);
  const factors = steps.toReversed().map(({ moved, change, curvature }) => {
    const factor = dot(moved, direction) / curvature;
    addScaled(direction, -factor, change);
    return factor;
  });
  const scaled = (vector: Float64Array) => vector.map((value, at) => value * (scales[at] as number));
  const last = steps.at(-1);
  const size = last ? last.curvature / dot(last.change, scaled(last.change)) : 1;
  direction = scaled(direction).map((value) => size * value);
  for (const { moved, change, curvature } of steps) {
    addScaled(direction, (factors.pop() as number) - dot(change, direction) / curvature, moved);
  }
  return direction;
}

/** The weights that minimise the log loss plus `penalty` ÷ 2 times their squares, by L-BFGS from `start`. */
export function fitLogistic(
  examples: Examples,
  rows: Uint32Array,
  penalty: number,
  start?: Float64Array,
): Float64Array {
  const { width, starts, columns, values } = examples;
  const penalties = new Float64Array(width).fill(penalty).fill(INTERCEPT_PENALTY, 0, 1);
  const at = (weights: Float64Array) => {
    const gradient = weights.map((weight, column) => weight * (penalties[column] as number));
    return { weights, gradient, loss: dot(weights, gradient) / 2 + logLoss(examples, rows, weights, gradient) };
  };
  // A rare category's weight needs far longer steps than a number's.
  const curvatures = penalties.slice();
  for (const row of rows) {
    for (let place = starts[row] as number; place < (starts[row + 1] as number); place++) {
      const column = columns[place] as number;
      curvatures[column] = (curvatures[column] as number) + (values[place] as number) ** 2 / 4;
    }
  }
  const scales = curvatures.map((curvature) => 1 / curvature);

  const steps: Step[] = [];
  let now = at(start ?? new Float64Array(width));
  for (let taken = 0; taken < MOST_STEPS; taken++) {
    const direction = descent(now.gradient, steps, scales);
    const slope = dot(direction, now.gradient);
    if (!(-slope > TOLERANCE * now.loss)) break;
    let next = at(addScaled(now.weights.slice(), 1, direction));
    for (let length = 1; !(next.loss <= now.loss + 1e-4 * length * slope); ) {
      length /= 2;
      if (length < 1e-9) return now.weights;
      next = at(addScaled(now.weights.slice(), length, direction));
    }
    const moved = addScaled(next.weights.slice(), -1, now.weights);
    const change = addScaled(next.gradient.slice(), -1, now.gradient);
    if (steps.push({ moved, change, curvature: dot(moved, change) }) > REMEMBERED_STEPS) steps.shift();
    now = next;
  }
  return now.weights;
}
