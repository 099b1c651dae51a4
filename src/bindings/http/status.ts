/** A 4xx, 501 or 503 refuses a request. Any other failure may come after the work was done. */
export const isRefusal = (status: number) => (status >= 400 && status < 500) || status === 501 || status === 503;
