#include "engine/spec.h"

#include <string.h>

#include "base/text.h"

const struct members container_members = {
	"a container",
	"Hostname Domainname User AttachStdin AttachStdout AttachStderr ExposedPorts Tty OpenStdin "
	"StdinOnce Env Cmd Healthcheck ArgsEscaped Image Volumes WorkingDir Entrypoint Labels "
	"StopSignal StopTimeout Shell HostConfig NetworkingConfig",
	"name platform authconfig",
};

static const struct members host_members = {
	"a container",
	"AutoRemove Binds Mounts PortBindings PublishAllPorts NetworkMode LogConfig CapDrop Dns "
	"DnsOptions DnsSearch ExtraHosts GroupAdd IpcMode CgroupnsMode ReadonlyRootfs SecurityOpt "
	"Tmpfs ShmSize Init ConsoleSize Memory MemoryReservation MemorySwap MemorySwappiness "
	"NanoCpus CpuShares CpuPeriod CpuQuota CpusetCpus PidsLimit Ulimits",
	/* A container that the engine starts again by itself would be no sandbox's. */
	"RestartPolicy ContainerIDFile Isolation",
};

const struct members endpoint_members = { "a network's endpoint", "Aliases", "NetworkID DNSNames" };

static int check_choice(json_t *object, const char *key, const char *choices, struct error *error)
{
	const char *value = json_get_text(object, key);

	if (json_says_nothing(json_object_get(object, key)))
		json_object_del(object, key);
	else if (!value || !names_find(choices, value))
		return fail(error, REFUSED, "a container with %s %.64s, which cgfence cannot hold",
			    key, value ?: "of that form");
	return 0;
}

/* NULL if it is set, and is no list. */
static json_t *list_at(json_t *object, const char *key)
{
	if (!json_object_get(object, key))
		json_object_set_new(object, key, json_array());
	return json_is_array(json_object_get(object, key)) ? json_object_get(object, key) : NULL;
}

/* Podman fills a variable without a value from its own environment. */
static void drop_bare_variables(json_t *variables)
{
	for (size_t i = json_array_size(variables); i-- > 0;)
		if (!strchr(json_string_value(json_array_get(variables, i)) ?: "", '='))
			json_array_remove(variables, i);
}

static int check_security(json_t *host, struct error *error)
{
	json_t *options = list_at(host, "SecurityOpt"), *dropped = list_at(host, "CapDrop"),
	       *option;
	size_t i;

	if (!options || !dropped)
		return fail(error, MALFORMED, "cgfence: SecurityOpt and CapDrop are lists");
	json_array_foreach(options, i, option)
		if (!names_find("no-new-privileges no-new-privileges:true no-new-privileges=true",
				json_string_value(option) ?: ""))
			return fail(error, REFUSED,
				    "a container with the security option %.64s, which cgfence "
				    "cannot hold",
				    json_string_value(option) ?: "");
	/* A file with capabilities in the workspace would have them on the host. */
	json_array_append_new(dropped, json_string("SETFCAP"));
	return check_choice(host, "IpcMode", "private shareable none", error)
		       ?: check_choice(host, "CgroupnsMode", "private", error);
}

/* Other drivers have the engine send the output anywhere, or write any file. */
static int check_log(json_t *host, struct error *error)
{
	static const struct members log = { "a container's log", "Type Config", NULL };
	static const struct members options = { "a container's log", "max-size max-file", NULL };

	return members_replace(host, "LogConfig", &log, error)
		       ?: check_choice(json_object_get(host, "LogConfig"), "Type", "json-file local none", error)
		       ?: members_replace(json_object_get(host, "LogConfig"), "Config", &options, error);
}

/* Podman joins a mount's parts with commas and colons, and splits them again. */
static bool is_plain_path(const char *path)
{
	return path && *path == '/' && !strpbrk(path, ",:\"\n");
}

static bool are_tmpfs_options(const char *options)
{
	AUTO_FREE char *copy = xstrdup(options);

	for (char *rest = *copy ? copy : NULL; rest;) {
		char *value = strsep(&rest, ",");
		const char *name = strsep(&value, "=");

		if (!names_find("rw ro exec noexec nosuid nodev noatime size mode uid gid", name) ||
		    (value && !text_is_made_of(value, "%")))
			return false;
	}
	return true;
}

static int check_tmpfs(json_t *host, struct error *error)
{
	const char *path;
	json_t *options;

	json_object_foreach(json_object_get(host, "Tmpfs"), path, options)
		if (!is_plain_path(path) || !are_tmpfs_options(json_string_value(options) ?: "?"))
			return fail(error, REFUSED,
				    "a tmpfs at %.200s with options that cgfence does not know",
				    path);
	return 0;
}

/* SOURCE:TARGET[:OPTIONS], or only TARGET for a new volume. */
static int read_bind(const char *text, json_t *mounts, struct error *error)
{
	AUTO_FREE char *copy = xstrdup(text);
	char *rest = copy;
	const char *source = strchr(rest, ':') ? strsep(&rest, ":") : "",
		   *target = strsep(&rest, ":");
	json_t *mount = json_pack("{ss ss ss}", "Type", *source == '/' ? "bind" : "volume",
				  "Source", source, "Target", target);

	json_array_append_new(mounts, mount);
	while (rest) {
		const char *option = strsep(&rest, ",");

		if (text_equal(option, "ro"))
			json_object_set_new(mount, "ReadOnly", json_true());
		else if (text_equal(option, "nocopy"))
			json_object_set_new(mount, "VolumeOptions",
					    json_pack("{sb}", "NoCopy", true));
		else if (*option &&
			 !names_find("rw z cached delegated consistent private rprivate", option))
			return fail(error, REFUSED,
				    "a mount with the option %.64s, which cgfence cannot hold",
				    option);
	}
	if (*source == '/')
		json_object_set_new(mount, "BindOptions",
				    json_pack("{sb}", "CreateMountpoint", true));
	return 0;
}

static int check_mount_options(json_t *mount, struct error *error)
{
	static const struct members bind = { "a bind mount", "Propagation CreateMountpoint", NULL };
	static const struct members volume = { "a volume", "NoCopy", "Labels" };
	static const struct members tmpfs = { "a tmpfs", "SizeBytes Mode", NULL };
	const int result = members_replace(mount, "BindOptions", &bind, error)
				   ?: members_replace(mount, "VolumeOptions", &volume, error)
				   ?: members_replace(mount, "TmpfsOptions", &tmpfs, error)
				   ?: check_choice(json_object_get(mount, "BindOptions"), "Propagation", "private rprivate", error);

	if (json_is_true(
		    json_object_get(json_object_get(mount, "BindOptions"), "CreateMountpoint")))
		json_object_set_new(mount, MAKES_SOURCE, json_true());
	json_object_del(mount, "BindOptions");
	if (json_says_nothing(json_object_get(mount, "VolumeOptions")))
		json_object_del(mount, "VolumeOptions");
	if (json_says_nothing(json_object_get(mount, "TmpfsOptions")))
		json_object_del(mount, "TmpfsOptions");
	return result;
}

static int check_mount(json_t *given, json_t *mounts, struct error *error)
{
	static const struct members members = {
		"a mount", "Type Source Target ReadOnly BindOptions VolumeOptions TmpfsOptions",
		"Consistency"
	};
	json_auto_t *mount = NULL;
	const int result =
		members_take(given, &members, &mount, error) ?: check_mount_options(mount, error);

	if (result < 0)
		return result;
	const char *type = json_get_text(mount, "Type"), *source = json_get_text(mount, "Source");
	const bool has_source = !json_says_nothing(json_object_get(mount, "Source"));
	const bool is_known =
		text_equal(type, "bind") ? is_plain_path(source)
		: text_equal(type, "volume")
			? !has_source || (text_is_made_of(source, "_.-") && *source != '.')
			: text_equal(type, "tmpfs") && !has_source;
	if (!is_known || !is_plain_path(json_get_text(mount, "Target")))
		return fail(
			error, REFUSED,
			"the mount of %.200s, because it is no plain bind, volume or tmpfs, or a "
			"path has a comma or colon",
			source ?: "nothing");
	if (!has_source)
		json_object_del(mount, "Source");
	return json_array_append(mounts, mount);
}

static int check_mounts(json_t *spec, json_t *host, struct error *error)
{
	json_auto_t *given = json_incref(list_at(host, "Mounts"));
	json_t *mounts = json_array(), *each;
	const char *path;
	size_t i;
	int result = given ? 0 : fail(error, MALFORMED, "cgfence: Mounts is a list");

	json_object_set_new(host, "Mounts", mounts);
	json_array_foreach(json_object_get(host, "Binds"), i, each)
		result = result ?: read_bind(json_string_value(each) ?: "", given, error);
	json_object_del(host, "Binds");
	json_array_foreach(given, i, each)
		result = result ?: check_mount(each, mounts, error);
	json_object_foreach(json_object_get(spec, "Volumes"), path, each)
		if (result == 0 && !is_plain_path(path))
			result = fail(error, REFUSED, "a volume at %.200s, which is no plain path",
				      path);
	return result ?: check_tmpfs(host, error);
}

static int check_binding(const char *port, json_t *bindings, size_t index, struct error *error)
{
	static const struct members members = { "a published port", "HostIp HostPort", NULL };
	json_auto_t *binding = NULL;
	const int result = members_take(json_array_get(bindings, index), &members, &binding, error);
	const char *number = json_get_text(binding, "HostPort") ?: "";

	if (result < 0)
		return result;
	if (number[strspn(number, "0123456789")] || strlen(number) > strlen("65535"))
		return fail(error, REFUSED, "publishing %.32s on %.32s, which is not one port",
			    port, number);
	return json_array_set_new(bindings, index,
				  json_pack("{ss ss}", "HostIp",
					    json_get_text(binding, "HostIp") ?: "", "HostPort",
					    number));
}

static int check_ports(json_t *host, struct error *error)
{
	json_t *ports = json_object(), *given;
	const char *port;
	int result = 0;

	json_object_foreach(json_object_get(host, "PortBindings"), port, given) {
		json_t *bindings =
			json_array_size(given) ? json_deep_copy(given) : json_pack("[{}]");

		json_object_set_new(ports, port, bindings);
		for (size_t i = 0; result == 0 && i < json_array_size(bindings); i++)
			result = check_binding(port, bindings, i, error);
	}
	json_object_set_new(host, "PortBindings", ports);
	return result;
}

static int check_endpoints(json_t *spec, struct error *error)
{
	static const struct members members = { "a container's networks", "EndpointsConfig", NULL };
	int result = members_replace(spec, "NetworkingConfig", &members, error);
	json_t *networking = json_object_get(spec, "NetworkingConfig");
	json_t *endpoints = json_object(), *given;
	const char *network;

	json_object_foreach(json_object_get(networking, "EndpointsConfig"), network, given) {
		json_object_set(endpoints, network, given);
		result = result ?: members_replace(endpoints, network, &endpoint_members, error);
	}
	json_object_set_new(networking, "EndpointsConfig", endpoints);
	return result;
}

int spec_check(json_t *spec, struct error *error)
{
	const int result = members_replace(spec, "HostConfig", &host_members, error);
	json_t *host = json_object_get(spec, "HostConfig");

	if (result < 0)
		return result;
	if (!list_at(spec, "Env"))
		return fail(error, MALFORMED, "cgfence: Env is a list");
	drop_bare_variables(json_object_get(spec, "Env"));
	return check_security(host, error)
		       ?: check_log(host, error)
		       ?: check_mounts(spec, host, error)
		       ?: check_ports(host, error) ?: check_endpoints(spec, error);
}
