#include "cgfenced/settings/monitor.h"

#include "base/text.h"
#include "cgfence/limits.h"
#include "policy/parse/sections.h"
#include "rules/destination.h"

#define DEFAULT_LOG_BYTES (128 << 20)
#define DEFAULT_LISTENER "127.0.0.1:9464"

struct monitor_parser {
	struct parser parser; /* first, so that the one leads to the other */
	struct monitor_settings *settings;
};

static struct monitor_settings *settings_in(struct parser *parser)
{
	return ((struct monitor_parser *)parser)->settings;
}

static int parse_log_size(struct parser *parser, const struct key *key, const struct node *value)
{
	const double bytes = size_from_text(value->text ?: "");

	if (bytes < LIMIT_LOG_LEAST_BYTES || bytes > LIMIT_LOG_BYTES)
		return refuse(parser, value, "write `%s` as a size from 1M to 16G, such as 512M",
			      key->name);
	settings_in(parser)->log_size = (off_t)bytes;
	return 0;
}

static bool listen_on(struct parser *parser, const char *text)
{
	struct monitor_settings *settings = settings_in(parser);

	return endpoint_parse(text, settings->metrics_address, &settings->metrics_port,
			      parser->error) == 0 &&
	       settings->metrics_port;
}

static int parse_listen(struct parser *parser, const struct key *key, const struct node *value)
{
	AUTO_FREE char *on_loopback = xasprintf("127.0.0.1:%s", value->text ?: "");

	if (listen_on(parser, value->text ?: "") || listen_on(parser, on_loopback))
		return 0;
	return refuse(
		parser, value,
		"write `%s` as a port, or as \"ADDRESS:PORT\" in quotes, such as \"[::]:9464\"",
		key->name);
}

static int parse_metrics(struct parser *parser, const struct key *key, const struct node *value)
{
	if (text_equal(value->text, "false") || node_is_missing(value))
		return 0;
	listen_on(parser, DEFAULT_LISTENER);
	if (value->type == NODE_MAP)
		return parse_mapping(parser, key, value);
	return text_equal(value->text, "true")
		       ? 0
		       : refuse(parser, value,
				"write `metrics` as true, false or {listen: \"ADDRESS:PORT\"}");
}

static int parse_sink(struct parser *parser, const struct key *key, const struct node *value)
{
	struct monitor_settings *settings = settings_in(parser);

	(void)key;
	settings->sinks = settings->sinks ?: json_array();
	if (json_array_size(settings->sinks) == LIMIT_SINKS)
		return refuse(parser, value, "more than %d sinks; let a collector pass events on",
			      LIMIT_SINKS);
	return sink_settings_parse(parser, value, settings->sinks);
}

static const struct key log_keys[] = { { .name = "max_size", .parse = parse_log_size }, { 0 } };
static const struct key metrics_keys[] = { { .name = "listen", .parse = parse_listen }, { 0 } };

int monitor_settings_parse(struct parser *parser, const struct key *key, const struct node *value,
			   struct monitor_settings *settings)
{
	struct monitor_parser reader = { *parser, settings };

	if (text_equal(key->name, "log"))
		return parse_mapping(&reader.parser, &(struct key){ "log", .keys = log_keys },
				     value);
	if (text_equal(key->name, "metrics"))
		return parse_metrics(&reader.parser,
				     &(struct key){ "metrics", .keys = metrics_keys }, value);
	return parse_list(&reader.parser, &(struct key){ "sinks", .item = parse_sink }, value);
}

off_t monitor_settings_log_size(const struct monitor_settings *settings)
{
	return settings->log_size ?: DEFAULT_LOG_BYTES;
}

void monitor_settings_done(struct monitor_settings *settings)
{
	json_decref(settings->sinks);
	*settings = (struct monitor_settings){ 0 };
}
