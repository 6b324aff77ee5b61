// Package web searches the web and reads pages for a model. An [Engine] runs the
// web_search tool, as the functions web_search and open_page, and answers Codex's
// standalone search. What it gives the model is marked as untrusted.
//
// # Searches
//
// The services are SearXNG, Brave, Tavily and Exa; Exa with no key is asked through its
// public MCP server. A search gives at most 8 KB: 5, 10 or 15 results, by search_context_size.
// The model is told of user_location, and the service is not. A search takes at most 30
// seconds. A busy service is tried three times, and all turns honour its Retry-After, up to
// an hour; a search that would wait more than 10 seconds fails at once. Brave is asked once
// a second, until it says that the plan allows more. The log has no query, key or page's path.
//
// # Pages
//
// HTML in any charset becomes Markdown, and plain text, Markdown, JSON and XML stay as they
// are. For another type, such as PDF, the model is told so. Scripts do not run. A page is
// cut after 20 seconds, 4 MB (once decompressed), 50,000 elements or 1 MB of text, and the
// model is told of the cut. It reads 24 KB at a time, from any line, or looks for a text.
//
// # What may be opened
//
// A page can give the model orders, so the model's URLs are not trusted.
//   - Only http and https, with no user or password, and at most five redirects. No cookie or key is sent.
//   - Only public addresses and those of [Config.AllowPrivate], checked as each connection is dialled.
//     Behind a proxy the name is resolved here first, so a name that only the proxy knows is refused.
//   - allowed_domains and blocked_domains hold for results, pages and redirects. A domain includes its subdomains.
//   - With external_web_access false, or indexed_web_access true, only a URL that a search returned or that is in
//     a user's message, in this turn or an earlier one. A URL that only a page, a tool or a model wrote is refused.
//
// # Standalone search
//
// It serves search_query, open, find and click, eight in a request, under the same rules.
// The process remembers the last 500 names of results, for each of the last 256 threads.
package web
