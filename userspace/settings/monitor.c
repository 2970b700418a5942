/* The keys `log` and `metrics`. */
#include "base/text.h"
#include "cgfence/limits.h"
#include "ip/address.h"
#include "policy/parse/sections.h"
#include "rules/destination.h"
#include "settings/sections.h"

#define DEFAULT_LISTENER "127.0.0.1:9464"

static int parse_log_size(struct parser *parser, const struct key *key, const struct node *value)
{
	const double bytes = size_from_text(value->text ?: "");

	if (bytes < LIMIT_LOG_LEAST_BYTES || bytes > LIMIT_LOG_BYTES)
		return refuse(parser, value, "write `%s` as a size from 1M to 16G, such as 512M",
			      key->name);
	return store_member(parser, "log_size", json_integer((json_int_t)bytes));
}

static bool listen_on(struct parser *parser, const char *text)
{
	uint8_t address[16];
	uint16_t port;

	if (endpoint_parse(text, address, &port, parser->error) < 0 || !port)
		return false;
	AUTO_FREE char *host = address_format(address);
	store_member(parser, "metrics_address", json_string(host));
	store_member(parser, "metrics_port", json_integer(port));
	return true;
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

static const struct key log_keys[] = { { .name = "max_size", .parse = parse_log_size }, { 0 } };
static const struct key metrics_keys[] = { { .name = "listen", .parse = parse_listen }, { 0 } };

int parse_log_settings(struct parser *parser, const struct key *key, const struct node *value)
{
	return parse_mapping(parser, &(struct key){ key->name, .keys = log_keys }, value);
}

int parse_metrics_settings(struct parser *parser, const struct key *key, const struct node *value)
{
	if (text_equal(value->text, "false") || node_is_missing(value))
		return 0;
	listen_on(parser, DEFAULT_LISTENER);
	if (value->type == NODE_MAP)
		return parse_mapping(parser, &(struct key){ key->name, .keys = metrics_keys },
				     value);
	if (text_equal(value->text, "true"))
		return 0;
	return refuse(parser, value,
		      "write `metrics` as true, false or {listen: \"ADDRESS:PORT\"}");
}
