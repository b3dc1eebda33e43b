// Puts a timeline's spans into tracks and lanes.

const LANE = 18;
const TRACK_PADDING = 4;
const AXIS_HEIGHT = 22;
const MOST_LANES = 200; // a canvas cannot be of any height

const toSpan = ([track, name, kind, flags, start, duration]) => ({
  track,
  name,
  kind: report.kinds[kind],
  isForeign: (flags & 1) !== 0,
  isUnfinished: (flags & 2) !== 0,
  isDetached: (flags & 4) !== 0,
  start,
  end: start + duration,
});

// Ranges projected on a stream lie above its work, and spans that do not nest lie below.
const tierOf = ({ kind, isDetached }) => (kind === "derived" ? 0 : isDetached ? 2 : 1);

// Each goes in the first lane that is free, which for spans that nest is their depth.
function packLanes(spans) {
  const lanes = [];
  for (const span of spans.sort((a, b) => a.start - b.start || b.end - a.end)) {
    const free = lanes.find((lane) => lane.at(-1).end <= span.start + 1e-4);
    if (free) free.push(span);
    else if (lanes.length < MOST_LANES) lanes.push([span]);
  }
  return lanes;
}

function trackLabel({ name, tid, device }) {
  if (device != null) return `GPU ${device} stream ${tid}`;
  return shortName(name).includes(tid) ? shortName(name) : `${shortName(name) || "thread"} ${tid}`;
}

// Streams come first, since deep threads would push them out of sight. Threads keep their order.
function compareTracks(a, b) {
  if (a.device == null || b.device == null) return (a.device == null) - (b.device == null);
  return a.device - b.device || a.tid - b.tid;
}

function layOutTimeline(timeline) {
  const spans = timeline.rows.map(toSpan);
  const tracks = timeline.tracks
    .map((track, index) => {
      const own = spans.filter((span) => span.track === index);
      const lanes = [0, 1, 2].flatMap((tier) =>
        packLanes(own.filter((span) => tierOf(span) === tier)),
      );
      return { ...track, label: trackLabel(track), lanes };
    })
    .filter(({ lanes }) => lanes.length > 0)
    .sort(compareTracks);

  const laneCount = () => tracks.reduce((sum, { lanes }) => sum + lanes.length, 0);
  for (let deepest = MOST_LANES; laneCount() > MOST_LANES; deepest--)
    tracks.forEach(({ lanes }) => lanes.splice(deepest));

  let height = AXIS_HEIGHT;
  for (const track of tracks) {
    track.top = height;
    track.height = track.lanes.length * LANE + 2 * TRACK_PADDING;
    height += track.height;
  }
  return { tracks, height, spans: tracks.flatMap(({ lanes }) => lanes.flat()) };
}

// The span under a point, or else one within `slack` of its time.
function spanAt({ tracks }, time, y, slack) {
  const track = tracks.find(({ top, height }) => y >= top && y < top + height);
  const lane = track?.lanes[Math.floor((y - track.top - TRACK_PADDING) / LANE)];
  const within = (margin) =>
    lane?.find(({ start, end }) => time >= start - margin && time <= end + margin);
  return within(0) ?? within(slack);
}
