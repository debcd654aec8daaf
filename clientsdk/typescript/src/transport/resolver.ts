import { type ChannelOptions, experimental } from "@grpc/grpc-js";

const SCHEME = "lockbroker";
const OPTION = `${experimental.SUBCHANNEL_ARGS_EXCLUDE_KEY_PREFIX}.lockbroker_dial`;

/** What grpc-js passes to `net.connect`. */
export interface Dial {
  host: string;
  port: number;
  signal: AbortSignal;
}

/**
 * Resolves a channel to the one address in its options. Unlike grpc-js's own resolvers, it lets that
 * carry a signal. Without one, a dial to a host that has vanished keeps the process alive for minutes.
 */
class DialResolver implements experimental.Resolver {
  readonly #dial: Dial;
  #reported = false;

  constructor(
    _target: experimental.GrpcUri,
    private readonly listener: experimental.ResolverListener,
    options: ChannelOptions,
  ) {
    this.#dial = options[OPTION] as Dial;
  }

  static getDefaultAuthority(): string {
    return "localhost";
  }

  updateResolution(): void {
    if (this.#reported) return;
    this.#reported = true;
    process.nextTick(this.listener, experimental.statusOrFromValue([{ addresses: [this.#dial] }]), {}, null, "");
  }

  /** A channel that has gone idle calls this, and resolves again when it is next used. */
  destroy(): void {
    this.#reported = false;
  }
}

experimental.registerResolver(SCHEME, DialResolver);

export const DIAL_TARGET = `${SCHEME}:broker`;

export function dialOptions(dial: Dial): ChannelOptions {
  return { [OPTION]: dial };
}
