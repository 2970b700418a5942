#include "authority/authority.h"

#include <openssl/core_names.h>
#include <openssl/hmac.h>
#include <openssl/param_build.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>
#include <string.h>

#include "base/random.h"
#include "base/text.h"

#define DAY (24L * 60 * 60)
#define AUTHORITY_DAYS 3650
#define LEAF_DAYS 30
#define COMMON_NAME_BYTES 64
#define POINT_BYTES 65

struct extension {
	int nid;
	const char *value;
};

static bool derive(const struct authority *authority, const char *purpose,
		   uint8_t ret[static SHA256_DIGEST_LENGTH])
{
	return HMAC(EVP_sha256(), authority->seed, sizeof(authority->seed),
		    (const uint8_t *)purpose, strlen(purpose), ret, NULL);
}

static bool public_point(const BIGNUM *secret, uint8_t ret[static POINT_BYTES])
{
	EC_GROUP *group = EC_GROUP_new_by_curve_name(NID_X9_62_prime256v1);
	EC_POINT *point = group ? EC_POINT_new(group) : NULL;
	const bool made = point && EC_POINT_mul(group, point, secret, NULL, NULL, NULL) &&
			  EC_POINT_point2oct(group, point, POINT_CONVERSION_UNCOMPRESSED, ret,
					     POINT_BYTES, NULL) == POINT_BYTES;

	EC_POINT_free(point);
	EC_GROUP_free(group);
	return made;
}

static EVP_PKEY *key_from(const BIGNUM *secret)
{
	EVP_PKEY_CTX *context = EVP_PKEY_CTX_new_from_name(NULL, "EC", NULL);
	OSSL_PARAM_BLD *builder = OSSL_PARAM_BLD_new();
	OSSL_PARAM *parts = NULL;
	uint8_t point[POINT_BYTES];
	EVP_PKEY *key = NULL;

	if (context && builder && public_point(secret, point) &&
	    OSSL_PARAM_BLD_push_utf8_string(builder, OSSL_PKEY_PARAM_GROUP_NAME, "P-256", 0) &&
	    OSSL_PARAM_BLD_push_BN(builder, OSSL_PKEY_PARAM_PRIV_KEY, secret) &&
	    OSSL_PARAM_BLD_push_octet_string(builder, OSSL_PKEY_PARAM_PUB_KEY, point,
					     sizeof(point)))
		parts = OSSL_PARAM_BLD_to_param(builder);
	if (parts && EVP_PKEY_fromdata_init(context) > 0)
		EVP_PKEY_fromdata(context, &key, EVP_PKEY_KEYPAIR, parts);
	OSSL_PARAM_free(parts);
	OSSL_PARAM_BLD_free(builder);
	EVP_PKEY_CTX_free(context);
	return key;
}

static EVP_PKEY *derive_key(const struct authority *authority, const char *purpose)
{
	uint8_t bytes[SHA256_DIGEST_LENGTH];

	if (!derive(authority, purpose, bytes))
		return NULL;
	/* This keeps the number below the order of the curve. */
	bytes[0] &= 0x7f;
	BIGNUM *secret = BN_bin2bn(bytes, sizeof(bytes), NULL);
	EVP_PKEY *key = secret ? key_from(secret) : NULL;

	BN_clear_free(secret);
	OPENSSL_cleanse(bytes, sizeof(bytes));
	return key;
}

static bool add_name(X509 *certificate, const char *field, const char *text)
{
	return X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), field, MBSTRING_ASC,
					  (const uint8_t *)text, -1, -1, 0);
}

static X509 *draft(const char *common_name, EVP_PKEY *key, int days)
{
	X509 *certificate = X509_new();

	if (certificate && X509_set_version(certificate, X509_VERSION_3) &&
	    ASN1_INTEGER_set_uint64(X509_get_serialNumber(certificate), random_number() | 1) &&
	    X509_time_adj_ex(X509_getm_notBefore(certificate), -2, 0, NULL) &&
	    X509_time_adj_ex(X509_getm_notAfter(certificate), days, 0, NULL) &&
	    add_name(certificate, "O", "cgfence") &&
	    (strlen(common_name) > COMMON_NAME_BYTES || add_name(certificate, "CN", common_name)) &&
	    X509_set_pubkey(certificate, key))
		return certificate;
	X509_free(certificate);
	return NULL;
}

/* Takes over `certificate`, which may be NULL. The extensions end with an empty one. */
static X509 *sign(X509 *certificate, X509 *issuer, EVP_PKEY *key,
		  const struct extension *extensions)
{
	bool good = certificate && X509_set_issuer_name(certificate, X509_get_subject_name(issuer));
	X509V3_CTX context = { 0 };

	X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
	for (const struct extension *wanted = extensions; good && wanted->value; wanted++) {
		X509_EXTENSION *made =
			X509V3_EXT_conf_nid(NULL, &context, wanted->nid, wanted->value);

		good = made && X509_add_ext(certificate, made, -1);
		X509_EXTENSION_free(made);
	}
	if (good && X509_sign(certificate, key, EVP_sha256()))
		return certificate;
	X509_free(certificate);
	return NULL;
}

/* Clients find an issuer by its name and its key, so both follow from the seed. */
static bool establish(struct authority *authority)
{
	static const struct extension extensions[] = {
		{ NID_basic_constraints, "critical,CA:TRUE,pathlen:0" },
		{ NID_key_usage, "critical,keyCertSign" },
		{ NID_subject_key_identifier, "hash" },
		{ 0 },
	};
	uint8_t tag[SHA256_DIGEST_LENGTH];

	if (authority->certificate)
		return true;
	authority->key = authority->key ?: derive_key(authority, "authority key 1");
	if (!authority->key || !derive(authority, "authority name 1", tag))
		return false;
	AUTO_FREE char *name = xasprintf("cgfence sandbox %02x%02x%02x%02x%02x%02x", tag[0], tag[1],
					 tag[2], tag[3], tag[4], tag[5]);
	X509 *certificate = draft(name, authority->key, AUTHORITY_DAYS);

	authority->certificate = sign(certificate, certificate, authority->key, extensions);
	return authority->certificate != NULL;
}

char *authority_certificate(const uint8_t seed[AUTHORITY_SEED_BYTES])
{
	AUTO(authority_done) struct authority authority = { 0 };
	BIO *out = BIO_new(BIO_s_mem());
	char *text = NULL, *bytes;

	memcpy(authority.seed, seed, sizeof(authority.seed));
	if (out && establish(&authority) && PEM_write_bio_X509(out, authority.certificate)) {
		const long length = BIO_get_mem_data(out, &bytes);

		text = xstrndup(bytes, (size_t)length);
	}
	BIO_free(out);
	return text;
}

static void leaf_done(struct leaf *leaf)
{
	free(leaf->name);
	X509_free(leaf->certificate);
	*leaf = (struct leaf){ 0 };
}

static X509 *leaf_for(struct authority *authority, const char *name)
{
	const time_t now = time(NULL);

	for (const struct leaf *leaf = authority->leaves;
	     leaf < authority->leaves + AUTHORITY_KEPT_LEAVES; leaf++)
		if (leaf->certificate && text_equal(leaf->name, name) &&
		    labs(now - leaf->made) < DAY)
			return leaf->certificate;

	AUTO_FREE char *names = xasprintf("DNS:%s", name);
	const struct extension extensions[] = {
		{ NID_basic_constraints, "critical,CA:FALSE" },
		{ NID_key_usage, "critical,digitalSignature" },
		{ NID_ext_key_usage, "serverAuth" },
		{ NID_authority_key_identifier, "keyid" },
		{ NID_subject_alt_name, names },
		{ 0 },
	};
	struct leaf *leaf = &authority->leaves[authority->leaves_made++ % AUTHORITY_KEPT_LEAVES];

	leaf_done(leaf);
	leaf->name = xstrdup(name);
	leaf->made = now;
	leaf->certificate = sign(draft(name, authority->leaf_key, LEAF_DAYS),
				 authority->certificate, authority->key, extensions);
	return leaf->certificate;
}

X509 *authority_vouch(struct authority *authority, const char *name)
{
	authority->leaf_key = authority->leaf_key ?: derive_key(authority, "leaf key 1");
	return authority->leaf_key && establish(authority) ? leaf_for(authority, name) : NULL;
}

void authority_done(struct authority *authority)
{
	for (size_t i = 0; i < AUTHORITY_KEPT_LEAVES; i++)
		leaf_done(&authority->leaves[i]);
	X509_free(authority->certificate);
	EVP_PKEY_free(authority->key);
	EVP_PKEY_free(authority->leaf_key);
	OPENSSL_cleanse(authority, sizeof(*authority));
}

bool authority_seed_parse(const char *hex, uint8_t ret[AUTHORITY_SEED_BYTES])
{
	size_t length = 0;

	return hex && OPENSSL_hexstr2buf_ex(ret, AUTHORITY_SEED_BYTES, &length, hex, '\0') &&
	       length == AUTHORITY_SEED_BYTES;
}
