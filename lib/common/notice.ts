/** Something worth telling the operator that is no failure. */
export type Notice = { level: 'info' | 'warn'; message: string };
