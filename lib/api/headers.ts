/** The headers in which a caller names its files, percent-encoded. */
export const NAMED_FILE_HEADERS = {
  config: 'bernstein-config',
  credentialPolicy: 'bernstein-credential-policy',
} as const;
