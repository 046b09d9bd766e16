import { InputError } from '../../core/errors.ts';
import { Settings } from './settings.ts';
import { parseSurface } from './surface.ts';

/** A project whose editable surface is one Espalier protocol. */
export interface ProtocolProject {
  file: string;
  domain: string;
  models: string[];
  target: number;
}

/** The settings of PROGRAM.md. */
export interface Program {
  text: string;
  requiredConfirmations: number;
  tolerance: number | undefined;
  /** A gain must also exceed this many standard errors. 0 turns the rule off. */
  noiseMargin: number;
  lowerIsBetter: boolean;
  lead: string | undefined;
  maintainer: string | undefined;
  autoApprove: boolean;
  assignmentTimeoutMs: number;
  minQueueDepth: number;
  maxQueueDepth: number;
  mainBranch: string;
  protocol: ProtocolProject | undefined;
  editable(path: string): boolean;
}

const DAY_MS = 86_400_000;

function protocolOf(settings: Settings): ProtocolProject | undefined {
  const file = settings.text('protocol_file');
  if (file === undefined) return undefined;
  const domain = settings.text('protocol_domain');
  const models = settings.text('protocol_models')?.split(/\s*,\s*/);
  const target = settings.amount('protocol_target');
  if (domain && models && target !== undefined) return { file, domain, models, target };
  const remedy = 'Add protocol_domain, protocol_models and protocol_target.';
  throw new InputError('PROGRAM.md', 'protocol_file needs three more settings', remedy);
}

export function parseProgram(text: string): Program {
  const settings = new Settings('PROGRAM.md', text);
  const login = (key: string) => (settings.text(key) === 'replace-me' ? undefined : settings.text(key));
  const matching = (pattern: RegExp) => (value: string) => (pattern.test(value) ? value : undefined);
  settings.read('cli_version', '0.4.x, the version that this client speaks', matching(/^v?0\.4\.(\d+|x)$/));
  settings.duration('review_timeout');
  return {
    text,
    requiredConfirmations: settings.integer('required_confirmations') ?? 0,
    tolerance: settings.amount('metric_tolerance'),
    noiseMargin: settings.amount('noise_margin') ?? 0,
    lowerIsBetter:
      settings.choice('metric_direction', ['higher_is_better', 'lower_is_better']) === 'lower_is_better',
    lead: login('lead_github_login'),
    maintainer: login('maintainer_github_login'),
    autoApprove: settings.choice('auto_approve', ['true', 'false']) !== 'false',
    assignmentTimeoutMs: settings.duration('assignment_timeout') ?? DAY_MS,
    minQueueDepth: settings.integer('min_queue_depth') ?? 5,
    maxQueueDepth: settings.integer('max_queue_depth') ?? Number.POSITIVE_INFINITY,
    mainBranch: settings.read('default_branch', 'a branch name', matching(/^[^\s-]\S*$/)) ?? 'main',
    protocol: protocolOf(settings),
    editable: parseSurface(text),
  };
}
