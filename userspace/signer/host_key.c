#include "signer/host_key.h"

#include <openssl/core_names.h>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/param_build.h>
#include <openssl/sha.h>
#include <string.h>

#define CERTIFICATE_ENDING "-cert-v01@openssh.com"
#define FOR_A_HOST 2
/* OpenSSH's bounds. */
#define LEAST_RSA_BITS 1024
#define MOST_NUMBER_BYTES (16384 / 8 + 1)

enum family {
	FAMILY_ED25519,
	FAMILY_ECDSA,
	FAMILY_RSA,
};

/* A key's type comes once for each of its kinds of signature. */
static const struct scheme {
	const char *key, *signature;
	enum family family;
	const char *digest, *curve;
} schemes[] = {
	{ "ssh-ed25519", "ssh-ed25519", FAMILY_ED25519, NULL, NULL },
	{ "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp256", FAMILY_ECDSA, "SHA256", "P-256" },
	{ "ecdsa-sha2-nistp384", "ecdsa-sha2-nistp384", FAMILY_ECDSA, "SHA384", "P-384" },
	{ "ecdsa-sha2-nistp521", "ecdsa-sha2-nistp521", FAMILY_ECDSA, "SHA512", "P-521" },
	{ "ssh-rsa", "rsa-sha2-512", FAMILY_RSA, "SHA512", NULL },
	{ "ssh-rsa", "rsa-sha2-256", FAMILY_RSA, "SHA256", NULL },
	{ "ssh-rsa", "ssh-rsa", FAMILY_RSA, "SHA1", NULL },
};

static BIGNUM *take_number(struct wire *wire)
{
	const struct wire bytes = wire_string(wire);

	if (!bytes.left || bytes.left > MOST_NUMBER_BYTES || (bytes.at[0] & 0x80))
		return NULL;
	return BN_bin2bn(bytes.at, (int)bytes.left, NULL);
}

static EVP_PKEY *key_from(const char *algorithm, OSSL_PARAM_BLD *builder)
{
	OSSL_PARAM *parameters = OSSL_PARAM_BLD_to_param(builder);
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, algorithm, NULL);
	EVP_PKEY *key = NULL;

	if (parameters && context && EVP_PKEY_fromdata_init(context) == 1)
		EVP_PKEY_fromdata(context, &key, EVP_PKEY_PUBLIC_KEY, parameters);
	EVP_PKEY_CTX_free(context);
	OSSL_PARAM_free(parameters);
	return key;
}

static EVP_PKEY *take_rsa_key(struct wire *fields, OSSL_PARAM_BLD *builder)
{
	BIGNUM *exponent = take_number(fields);
	BIGNUM *modulus = take_number(fields);
	const bool is_whole = exponent && modulus && BN_num_bits(modulus) >= LEAST_RSA_BITS &&
			      OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_E, exponent) &&
			      OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_RSA_N, modulus);
	EVP_PKEY *key = is_whole ? key_from("RSA", builder) : NULL;

	BN_free(exponent);
	BN_free(modulus);
	return key;
}

static EVP_PKEY *take_key(const struct scheme *scheme, struct wire *fields, OSSL_PARAM_BLD *builder)
{
	if (scheme->family == FAMILY_RSA)
		return take_rsa_key(fields, builder);
	if (scheme->curve) {
		wire_string(fields);
		OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, scheme->curve,
						0);
	}
	const struct wire point = wire_string(fields);
	if (!point.left || !OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY,
							     point.at, point.left))
		return NULL;
	return key_from(scheme->curve ? "EC" : "ED25519", builder);
}

static void add_ecdsa_signature(struct wire numbers, struct buffer *ret)
{
	ECDSA_SIG *pair = ECDSA_SIG_new();
	BIGNUM *r = take_number(&numbers);
	BIGNUM *s = take_number(&numbers);
	unsigned char *encoded = NULL;

	if (pair && wire_is_done(&numbers) && ECDSA_SIG_set0(pair, r, s)) {
		const int length = i2d_ECDSA_SIG(pair, &encoded);

		if (length > 0)
			buffer_add(ret, encoded, (size_t)length);
	} else {
		BN_free(r);
		BN_free(s);
	}
	OPENSSL_free(encoded);
	ECDSA_SIG_free(pair);
}

static bool key_verifies(EVP_PKEY *key, const struct scheme *scheme, struct wire bytes,
			 struct wire data)
{
	AUTO_BUFFER struct buffer signature = { 0 };
	EVP_MD_CTX *context = EVP_MD_CTX_new();

	/* Some servers leave out an RSA signature's leading zeroes. */
	while (scheme->family == FAMILY_RSA &&
	       signature.length + bytes.left < (size_t)EVP_PKEY_get_size(key))
		buffer_add_byte(&signature, '\0');
	if (scheme->family == FAMILY_ECDSA)
		add_ecdsa_signature(bytes, &signature);
	else
		buffer_add(&signature, bytes.at, bytes.left);
	const bool verifies = context &&
			      EVP_DigestVerifyInit_ex(context, NULL, scheme->digest, NULL, NULL,
						      key, NULL) == 1 &&
			      EVP_DigestVerify(context, wire_of(&signature).at, signature.length,
					       data.at, data.left) == 1;
	EVP_MD_CTX_free(context);
	return verifies;
}

bool signature_verifies(struct wire key, struct wire signature, struct wire data)
{
	const struct wire key_type = wire_string(&key);
	const struct wire signature_type = wire_string(&signature);
	const struct wire bytes = wire_string(&signature);
	const struct scheme *scheme = schemes;

	while (scheme < schemes + COUNT_OF(schemes) &&
	       !(wire_is(key_type, scheme->key) && wire_is(signature_type, scheme->signature)))
		scheme++;
	if (scheme == schemes + COUNT_OF(schemes) || !wire_is_done(&signature))
		return false;
	OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
	EVP_PKEY *public = builder ? take_key(scheme, &key, builder) : NULL;
	const bool verifies =
		public && wire_is_done(&key) && key_verifies(public, scheme, bytes, data);
	EVP_PKEY_free(public);
	OSSL_PARAM_BLD_free(builder);
	return verifies;
}

/* `rest` follows the key's own fields in `whole`. False only if it is malformed. */
static bool read_certificate(struct wire whole, struct wire rest, time_t now, struct host_key *key)
{
	wire_number(&rest, sizeof(uint64_t)); /* the serial */
	const uint64_t purpose = wire_number(&rest, sizeof(uint32_t));
	wire_string(&rest); /* its id */
	const struct wire principals = wire_string(&rest);
	const uint64_t start = wire_number(&rest, sizeof(uint64_t));
	const uint64_t end = wire_number(&rest, sizeof(uint64_t));
	const struct wire critical_options = wire_string(&rest);
	wire_string(&rest); /* extensions */
	wire_string(&rest); /* reserved */
	const struct wire authority = wire_string(&rest);
	const struct wire signed_part = wire_take(&whole, whole.left - rest.left);
	const struct wire signature = wire_string(&rest);

	if (!wire_is_done(&rest))
		return false;
	if (purpose == FOR_A_HOST && start <= (uint64_t)now && (uint64_t)now < end &&
	    !critical_options.left && signature_verifies(authority, signature, signed_part)) {
		buffer_add(&key->authority, authority.at, authority.left);
		buffer_add(&key->principals, principals.at, principals.left);
	}
	return true;
}

bool host_key_parse(struct wire blob, time_t now, struct host_key *ret)
{
	struct wire rest = blob;
	const struct wire type = wire_string(&rest);

	*ret = (struct host_key){ 0 };
	for (const struct scheme *scheme = schemes; scheme < schemes + COUNT_OF(schemes);
	     scheme++) {
		AUTO_FREE char *certified = xasprintf("%s" CERTIFICATE_ENDING, scheme->key);
		const bool has_certificate = wire_is(type, certified);

		if (!has_certificate && !wire_is(type, scheme->key))
			continue;
		if (has_certificate)
			wire_string(&rest); /* the nonce */
		wire_add_text(&ret->plain, scheme->key);
		for (int left = scheme->family == FAMILY_ED25519 ? 1 : 2; left; left--) {
			const struct wire field = wire_string(&rest);

			wire_add_string(&ret->plain, field.at, field.left);
		}
		return has_certificate ? read_certificate(blob, rest, now, ret)
				       : wire_is_done(&rest);
	}
	return false;
}

void host_key_done(struct host_key *key)
{
	buffer_done(&key->plain);
	buffer_done(&key->authority);
	buffer_done(&key->principals);
}

char *key_fingerprint(struct wire key)
{
	unsigned char digest[SHA256_DIGEST_LENGTH], text[2 * SHA256_DIGEST_LENGTH];

	EVP_EncodeBlock(text, SHA256(key.at, key.left, digest), sizeof(digest));
	return xasprintf("SHA256:%.*s", (int)strcspn((char *)text, "="), text);
}
