/** web/console, which `npm run build` turns into one page. */
declare const page: { html: string; policy: string };
export default page;
