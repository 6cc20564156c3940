// What the routes under /api answer. The Go types of the same names, in the folder above, and describe.Request say what each field means.

type State = "Failed" | "Held" | "NotReporting" | "Offline" | "NeverJoined" | "Removing" | "Pending" | "Waiting" | "Applied" | "NotReady";
type Tone = "good" | "bad" | "warn" | "busy" | "quiet";
type Verb = "approve" | "promote" | "abort" | "undo";
type Child = Node | string | number | false | undefined | Child[];

interface Freshness { stale?: { reason: string; manager?: string; since?: string; message: string }[]; unchecked?: string }
interface Outage { kind: "Away" | "LoggedOut" | "CatchingUp"; error?: string }
interface Answer<View> {
  hub: string; namespace: string; outage?: Outage; freshness?: Freshness; notices?: string[]; loading?: boolean; error?: string; view?: View;
}

interface Shade { title: string; state?: State; revision?: number; count: number }
interface CauseRow { state: State; release?: string; message: string; clusters: string[]; id: string; count: number }
interface Obstacle { why?: string; lasting?: boolean }
interface RequestRow { name: string; time: string; user: string; action: string; revision?: number; reason?: string; outcome: string; message?: string }
interface RampRow {
  release: string; syncedObject?: string; stopped: boolean; message: string; approve: Obstacle; requests?: RequestRow[];
  failed: number; failures: { cluster: string; message: string }[];
}
interface FleetView {
  total: number; simulated: number; matched: number; shown: number; moreCauses: number;
  ramps: RampRow[];
  states: { state: State; count: number }[];
  groups: { title: string; names: string[]; shades: number[] }[];
  legend: Shade[];
  causes: CauseRow[];
  drift: { release: string; objects: string[]; last: string; clusters: string[]; count: number }[];
  attention: { syncedObject: string; revision?: number; reason: string; message: string }[];
  labelKeys: string[]; releases: string[]; otherNamespaces?: string[];
}

interface Counts { targeted: number; applied: number; pending: number; offline: number; failed: number; held: number; waiting: number }
interface ReleaseRow {
  name: string; release: string; selects: string; chart?: string; counts: Counts;
  revision?: number; stable?: number; rolledBack: boolean; reason: string; message?: string;
}
interface ReleasesView { releases: ReleaseRow[]; more: number }
interface StageRow {
  name: string; clusters: number; applied: number; failed: number; offline: number;
  state: string; current: boolean; soak?: string; soakEnds?: string; startedAt?: string; passedAt?: string;
}
interface RevisionRow {
  number: number; time: string; author?: string; cause?: string; chart?: string; source?: string; outcome: string; running: number; live: boolean;
}
interface ReleaseView extends ReleaseRow {
  uid: string; ramp?: RampRow; strategy?: string; stages: StageRow[];
  windows?: { open: number; closed: number; next?: string };
  waits: { clusters: number; message: string }[];
  causes: CauseRow[];
  history: RevisionRow[];
  requests: RequestRow[]; requestsNotice?: string;
  actions: Record<Verb | "restore", Obstacle>;
}
interface DiffView { from: number; diff: string; cut?: boolean }
interface SteerView { effect: string; revision?: number; confirm: string }

interface ClusterRelease {
  name: string; syncedObject: string; generated: boolean; state: State; message?: string; selection?: string;
  running?: number; runningFrom?: string; appliedAt?: string; offered?: number; lastDrift?: { time: string; objects: string[] };
}
interface ClusterView {
  name: string; type: string; timeZone?: string; simulated: boolean; deleting: boolean; state: State; lastSeen?: string;
  labels?: Record<string, string>; values?: Record<string, string>;
  conditions: { type: string; status: string; reason: string; message: string; lastTransitionTime: string; well: boolean }[];
  releases: ClusterRelease[];
  others: { syncedObject: string; selection: string; message?: string }[];
  history: { release: string; number?: number; state: State; left?: string; input?: string; time: string }[];
}

interface ReplicaRow {
  name: string; release: string; leader: boolean; state: string; hash: string; stale: boolean; inForce: string;
  rejection?: string; pending?: string[]; warnings?: string[]; behind?: string;
  probation?: { verdict: string; changed?: string[]; deadline: string };
}
interface ConfigRevision {
  number: number; time: string; author?: string; fieldManager?: string; restores?: number; onProbation?: boolean; undone?: string;
  inForce: boolean; diff?: string; changes?: { path: string; old: string; new: string }[];
}
interface ConfigurationView {
  namespace: string; notices: string[]; missing: boolean; warnings?: string[]; logLevels?: string[];
  replicas: ReplicaRow[]; unapplied?: string; history: ConfigRevision[];
}
