/** `host` is as a URL has it: an IPv6 address is in brackets, and a port may follow. */
export function isLoopback(host: string): boolean {
  return /^(localhost|127(\.\d{1,3}){3}|\[::1\])(:\d+)?$/.test(host);
}
